"""Which passes suit a problem, how it is cut into chunks and tiles, and where each piece lies.

The plan depends on the problem alone, never on the number of threads, and so do the results.
The workspace holds what the threads share, and then each thread's scratch.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

from . import layerwise, passes, streaming, updating
from .compiling import CACHE_LINE, PAGE, VECTOR_BYTES
from .jobs import Layer, Layout
from .threads import MAX_CHUNKS, Stage

_TILE_BYTES = 32 << 10  # Fits the first-level cache.
_STRIP_BYTES = 8 << 10  # So do a strip of W, its gradient and its two moments.
_CACHED_BYTES = 4 << 20  # A larger X is likely to come from main memory.
_LAST_CACHE_BYTES = 48 << 20  # And this one is sure to.
_MAX_KEPT_BYTES = 32 << 20  # A larger transposed copy is read from main memory, as X itself is.
_MAX_GRADIENT_BYTES = 64 << 20  # Of all the chunks' gradients: bounds the memory of a large model.
_WORK_FOR_TWO_CHUNKS = 20_000  # Vector instructions: about 3 microseconds.
# What sending one cache line to another core and back costs, in the same units. It is a third of
# this between cores that share a cache, and twice this between dies.
_WORK_FOR_A_LINE = 300


class Plan(NamedTuple):
    layout: Layout
    layers: list[Layer]
    stages: list[Stage]


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def offsets(widths: tuple[int, ...], itemsize: int) -> list[int]:
    """Where each layer starts among the flat parameters, and last how many there are.

    Each starts on a cache line. Every plan has the same, so one can go on with another's moments.
    """
    line = CACHE_LINE // itemsize
    sizes = [_round_up((inputs + 1) * outputs, line) for inputs, outputs in pairwise(widths)]
    return [0, *accumulate(sizes)]


def work(widths: tuple[int, ...], rows: int, itemsize: int, training: bool) -> int:
    """Roughly the vector instructions in one step over tiles."""
    parameters = sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))
    for_a_vector = parameters * (3 if training else 1) + 4 * widths[0] + 12 * sum(widths[1:])
    return -(-rows * itemsize // VECTOR_BYTES) * for_a_vector


def _chunks(work: int, limit: int, exchanged_bytes: int = 0) -> int:
    """How many chunks to cut `work` into: a power of two, at most `limit`."""
    work -= _WORK_FOR_A_LINE * exchanged_bytes // CACHE_LINE
    # Each chunk has a fixed cost, so more of them must also be larger ones.
    chunks, needed = 1, _WORK_FOR_TWO_CHUNKS
    while 2 * chunks <= min(limit, MAX_CHUNKS) and work >= needed:
        chunks, needed = 2 * chunks, 12 * needed
    return chunks


def _stride(length: int, itemsize: int) -> int:
    """The distance between rows of `length` elements, in whole cache lines."""
    # An odd number of lines spreads long rows over all the sets of the cache.
    line = CACHE_LINE // itemsize
    lines = -(-length // line)
    return (lines | 1 if lines > 2 else lines) * line


def _whole_pages(size: int, itemsize: int) -> int:
    # The CPU prefetches within a page, so threads had better not share one.
    return _round_up(size, PAGE // itemsize)


def _padded(inputs: int, outputs: int, tile: int, lanes: int) -> int:
    """`outputs` in whole registers if the gradient is cheaper by `add_product`, else 0."""
    # That pays for padding and a transpose; `add_dots`, for summing lanes.
    padded = _round_up(outputs, lanes)
    half_block = padded // lanes % 2 * lanes / 4  # An odd register is used less well.
    by_product = (inputs + 6) * (padded + half_block) * tile / lanes
    by_dots = (inputs + 1) * outputs * (tile / lanes + 3)
    return padded if by_product < by_dots else 0


def _tiles(vectors: int, widths: tuple[int, ...], backward: bool) -> tuple[int, int]:
    """How many even tiles a chunk of `vectors` has, and the vectors in each."""
    fitting = _TILE_BYTES // (VECTOR_BYTES * (sum(widths) + widths[-1] + len(widths)))
    # Each tile adds to the whole gradient, which is worth overflowing the cache to do less often.
    # Otherwise the caller's rows, passing through, get half of the cache.
    tiles = -(-vectors // (max(fitting, 12) if backward else max(fitting // 2, 2)))
    return tiles, _round_up(-(-vectors // tiles), 2)


def _tiled_layers(widths: tuple[int, ...], tile: int, start: int, itemsize: int) -> list[Layer]:
    layers = []
    for (inputs, outputs), weights in zip(
        pairwise(widths), offsets(widths, itemsize), strict=False
    ):
        padded = _padded(inputs, outputs, tile, VECTOR_BYTES // itemsize)
        layers.append(Layer(inputs, outputs, weights, start, padded, _stride(padded, itemsize)))
        start += (outputs + 1) * _stride(tile, itemsize)
    return layers


def by_tiles(
    widths: tuple[int, ...], rows: int, itemsize: int, training: bool, repeats: bool
) -> Plan:
    """The threads share out the rows. `repeats` says whether further steps read the same ones."""
    lanes, line = VECTOR_BYTES // itemsize, CACHE_LINE // itemsize
    vectors = max(1, -(-rows // lanes))
    # A register may run over a gradient's end. The CPU fetches cache lines in pairs.
    gradient = _round_up(offsets(widths, itemsize)[-1] + lanes, 2 * line) if training else 0
    uncached = rows * widths[0] * itemsize > _CACHED_BYTES
    streamed = widths[1:] == (1,) and widths[0] >= lanes and (uncached or not repeats)

    # A chunk reads every weight, and in training fills a gradient. It needs rows to pay for that.
    worthwhile = rows // 64
    if training:
        worthwhile = min(rows // 256, _MAX_GRADIENT_BYTES // (gradient * itemsize))
    limit = min(vectors, max(2, worthwhile))
    chunks = _chunks(work(widths, rows, itemsize, training), limit, gradient * itemsize)
    tiles, length = _tiles(-(-vectors // chunks), widths, training and not streamed)
    tile = length * lanes
    stride = _stride(tile, itemsize)

    data = ((0 if streamed else widths[0]) + 1 + widths[-1]) * stride
    layers = _tiled_layers(widths, tile, data, itemsize)
    transposed_errors = layers[-1].values + (widths[-1] + 1) * stride
    scratch = transposed_errors + tile * max(layer.stride for layer in layers)
    keeps = repeats and not streamed and chunks * tiles * data * itemsize <= _MAX_KEPT_BYTES
    kept_size = chunks * tiles * data if keeps else 0
    prefetches = uncached and not keeps and widths[0] >= 16
    far = widths[0] >= 32 and rows * widths[0] * itemsize > _LAST_CACHE_BYTES
    layout = Layout(
        batch=rows,
        chunks=chunks,
        tile=tile,
        stride=stride,
        first_scratch=_whole_pages(chunks * gradient + kept_size, itemsize),
        scratch=_whole_pages(scratch, itemsize),
        tiles=tiles,
        data=data,
        transposed_errors=transposed_errors,
        gradient=gradient,
        kept=chunks * gradient if keeps else 0,
        prefetch_passes=(2 if training else 1) if far else 0,
        # A turn multiplies 2 registers of samples by 8 units' weights.
        prefetch_step=min(line, -(-16 * lanes // widths[1])) if prefetches else 0,
        # Most of an update's work is to fetch the other cores' gradients.
        slices=_chunks(_WORK_FOR_A_LINE * (chunks - 1) * gradient // line, chunks),
    )
    module = streaming if streamed else passes
    if not training:
        return Plan(layout, layers, [Stage(module.predict_chunk, chunks)])
    stages = [Stage(module.gradient_chunk, chunks), Stage(updating.update_slice, layout.slices)]
    return Plan(layout, layers, stages)


def by_layers(widths: tuple[int, ...], rows: int, itemsize: int) -> Plan:
    """The threads share out the weights, as `layerwise.py` describes."""
    layers: list[Layer] = []
    lanes, start = VECTOR_BYTES // itemsize, 0
    for (inputs, outputs), weights in zip(
        pairwise(widths), offsets(widths, itemsize), strict=False
    ):
        padded = _round_up(outputs, lanes)
        stride = _stride(padded, itemsize)
        # An update costs about as much as four samples. A slice needs rows to pay for its plane.
        limit = min(-(-inputs // layerwise.SLICE_UNIT), max(2, inputs // max(256, 2 * rows)))
        exchanged = rows * (padded + (inputs if layers else 0)) * itemsize
        slices = _chunks(3 * (rows + 4) * inputs * padded // lanes, limit, exchanged)
        strip = _round_up(-(-_STRIP_BYTES // (outputs * itemsize)), 8)
        layers.append(Layer(inputs, outputs, weights, start, padded, stride, slices, strip))
        start += max(2, slices) * rows * stride

    vectors, tile = -(-rows // lanes), 2 * lanes
    chunks = min(layers[-1].slices, vectors)
    stride = _stride(tile, itemsize)
    strips = [layer.strip * layer.outputs + lanes for layer in layers]
    scratch = _whole_pages(max(2 * widths[-1] * stride, *strips), itemsize)
    layout = Layout(rows, chunks, tile, stride, _whole_pages(start, itemsize), scratch)
    forward, backward = (
        [Stage(function, layer.slices, index) for index, layer in enumerate(layers)]
        for function in (layerwise.forward_slice, layerwise.backward_slice)
    )
    errors = Stage(layerwise.errors_chunk, chunks, len(layers) - 1)
    return Plan(layout, layers, [*forward, errors, *reversed(backward)])


def _is_faster_by_layers(widths: tuple[int, ...], rows: int, itemsize: int) -> bool:
    # Tiles pay, for each weight, for their empty lanes and for a pass over a whole gradient. Layers
    # pay for passes over each sample's values, and for their stages. The three constants were
    # fitted to the times of both plans on 600 random shapes.
    lanes = VECTOR_BYTES // itemsize
    saved = offsets(widths, itemsize)[-1] * (-rows % lanes + 6)
    return saved > 12 * rows * sum(widths[1:]) + 50 * lanes * (len(widths) - 1)


def plan(widths: tuple[int, ...], rows: int, itemsize: int, training: bool, repeats: bool) -> Plan:
    if training and _is_faster_by_layers(widths, rows, itemsize):
        return by_layers(widths, rows, itemsize)
    return by_tiles(widths, rows, itemsize, training, repeats)
