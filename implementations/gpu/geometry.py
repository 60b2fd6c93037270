"""The sizes of blocks and tiles, and which of the three paths of training suits a problem."""

from dataclasses import dataclass
from math import isqrt
from typing import Literal

from .layout import DType, Layers, parameters


def ceil_div(count: int, size: int) -> int:
    """`count / size`, rounded up."""
    return -(-count // size)


@dataclass(frozen=True)
class Geometry:
    """The defaults are sized for an H100, and are within the limits of any CUDA device."""

    lanes: int = 32
    """Threads in a warp, and rows in a tile."""
    warps: int = 8
    """Warps in an ordinary block."""
    multiprocessors: int = 132
    """Multiprocessors to fill. Not read from the device, as it fixes the order of the sums."""
    blocks_per_multiprocessor: int = 8
    """Ordinary blocks that one can run at once."""
    shared_bytes: int = 47 * 1024
    """The 48 KiB that a block may have, less the one that CUDA keeps for itself."""
    resident_bytes: int = 256
    """The most parameters that a thread can keep in registers, beside their gradients."""
    resident_work: int = 2**19
    """Rows times parameters, beyond which one block takes longer than two launches."""
    tiled_parameters: int = 8192
    """The most parameters that stay in a multiprocessor's L1 cache."""
    tiled_work: int = 2**28
    """Rows times parameters, beyond which the products outweigh the launches."""

    @property
    def threads(self) -> int:
        return self.lanes * self.warps

    @property
    def side(self) -> int:
        """The side of an ordinary block, arranged as a square."""
        return isqrt(self.threads)

    def path(
        self, layers: Layers, rows: int, dtype: DType
    ) -> Literal["resident", "tiled", "layered"]:
        size = parameters(layers)
        if size * dtype.itemsize <= self.resident_bytes and size * rows <= self.resident_work:
            return "resident"
        fits = sum(layers) + len(layers) - 1 <= self.tile_units(dtype)
        if fits and size <= self.tiled_parameters and size * rows <= self.tiled_work:
            return "tiled"
        return "layered"

    def resident_threads(self, layers: Layers, dtype: DType) -> int:
        """The largest block whose threads can all put their gradients in shared memory."""
        room = self.shared_bytes // (parameters(layers) * dtype.itemsize)
        overhead = 2 * self.side + 2  # Padding, subtotals and the parameter itself.
        threads = 2 * self.threads
        while threads + overhead > room:
            threads //= 2
        return threads

    def tile_units(self, dtype: DType) -> int:
        """How many units' values fit in shared memory, for one padded tile of rows."""
        return self.shared_bytes // ((self.lanes + 1) * dtype.itemsize)

    def tiled_blocks(self, rows: int) -> int:
        at_once = min(4, self.blocks_per_multiprocessor)  # Shared memory holds four tiles.
        return min(ceil_div(rows, self.lanes), at_once * self.multiprocessors)


GPU = Geometry()

# A simulator runs a thread of Python for each CUDA thread, and only on small cases. On this scale
# those cases still meet every path, several blocks, and several tiles a block.
SIMULATOR = Geometry(
    lanes=8,
    warps=2,
    multiprocessors=1,
    blocks_per_multiprocessor=2,
    resident_bytes=128,
    resident_work=600,
    tiled_work=1500,
)
