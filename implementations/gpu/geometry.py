"""The sizes of blocks and tiles, and which of the three paths of training suits a problem."""

from dataclasses import dataclass
from itertools import pairwise
from math import isqrt
from typing import Literal

from .layout import DType, Layers, parameters


def ceil_div(count: int, size: int) -> int:
    """`count / size`, rounded up."""
    return -(-count // size)


def split(whole: range, size: int) -> list[range]:
    """`whole` in consecutive ranges of `size`. The last may be short."""
    return [whole[start : start + size] for start in range(0, len(whole), size)]


# The card that the limits on work below are sized for.
H100_MULTIPROCESSORS, H100_FLOAT64_RATIO = 132, 2


@dataclass(frozen=True)
class Geometry:
    """The sizes are within the limits of any CUDA device. Work is rows times parameters."""

    multiprocessors: int = H100_MULTIPROCESSORS
    """The card's. It decides how sums are split, so cards of two kinds may round differently."""
    float64_ratio: int = H100_FLOAT64_RATIO
    """How many times faster the card is in float32 than in float64."""
    lanes: int = 32
    """Threads in a warp, and rows in a tile."""
    warps: int = 8
    """Warps in an ordinary block."""
    blocks_per_multiprocessor: int = 8
    """The most ordinary blocks that one can run at once."""
    shared_bytes: int = 47 * 1024
    """The 48 KiB that a block may have, less the one that CUDA keeps for itself."""
    resident_bytes: int = 256
    """The most parameters that a thread can keep in registers, beside their gradients."""
    resident_work: int = 2**19
    """The work beyond which one block takes longer than two launches."""
    resident_steps: int = 512
    """Steps in one launch: enough to hide its cost. A display's watchdog ends a launch after 2 s,
    which leaves 4 ms for a step whose work is at most `resident_work`."""
    tiled_parameters: int = 8192
    """The most parameters that stay in a multiprocessor's L1 cache."""
    tiled_work: int = 2**21
    """The work for each multiprocessor beyond which the products outweigh the launches."""
    product_work: int = 2**31
    """The most float32 work for each multiprocessor in one product. At 64 multiply-adds a cycle
    and 1 GHz that is 34 ms, far below the watchdog's 2 s."""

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
        """The path for steps on that many rows."""
        size = parameters(layers)
        work = size * rows
        # Where float64 is slow, one multiprocessor falls behind the whole card that much sooner.
        slowdown = max(1, self._cost(dtype) // H100_FLOAT64_RATIO)
        if size * dtype.itemsize <= self.resident_bytes and work * slowdown <= self.resident_work:
            return "resident"
        fits = sum(layers) + len(layers) - 1 <= self.tile_units(dtype)
        if (
            fits
            and size <= self.tiled_parameters
            and work <= self.tiled_work * self.multiprocessors
        ):
            return "tiled"
        return "layered"

    def chunk_rows(self, layers: Layers, dtype: DType) -> int:
        """The most rows that the layered path takes at once, so that no launch runs for long."""
        largest = max((inputs + 1) * outputs for inputs, outputs in pairwise(layers))
        return max(1, self.product_work * self.multiprocessors // (largest * self._cost(dtype)))

    def _cost(self, dtype: DType) -> int:
        """The time of a multiply-add, where float32's is 1."""
        return self.float64_ratio if dtype.itemsize == 8 else 1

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
        at_once = min(4, self.blocks_per_multiprocessor)  # An H100's shared memory holds four.
        return min(ceil_div(rows, self.lanes), at_once * self.multiprocessors)


GPU = Geometry()

# A simulator runs a thread of Python for each CUDA thread, and only on small cases. On this scale
# those cases still meet every path, several blocks, and several tiles a block, launches and chunks.
SIMULATOR = Geometry(
    lanes=8,
    warps=2,
    multiprocessors=1,
    blocks_per_multiprocessor=2,
    resident_bytes=128,
    resident_work=600,
    resident_steps=2,
    tiled_work=1500,
    product_work=2000,
)
