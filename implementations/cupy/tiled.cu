// A middling network, or a small one on many rows. Each block takes tiles of rows forward and back
// through every layer in shared memory, and writes its share of the gradient to a row of
// `partials`. The widths are run-time values: one compilation serves every shape.

extern "C" __global__ void __launch_bounds__(THREADS, 4)
tiled(const real* __restrict__ theta, const int* __restrict__ widths, const real* __restrict__ X,
      const real* __restrict__ Y, real* __restrict__ partials, size all_rows, size depth,
      size count, size first, size stop) {
  // Every layer's values, one below the other. On the way back, derivatives replace them.
  __shared__ real tile[UNITS][LANES + 1];  // Padded against bank conflicts.
  const int thread = threadIdx.x, lane = thread % LANES, warp = thread / LANES, last = depth - 1;
  real* gradient = partials + blockIdx.x * count;
  const size own_first = first + blockIdx.x * LANES;

  if (own_first >= stop)  // A short batch has no tile for this block.
    for (int p = thread; p < count; p += THREADS) gradient[p] = 0;
  for (size first_row = own_first; first_row < stop; first_row += gridDim.x * LANES) {
    const size row = first_row + lane;
#pragma unroll 8
    for (int i = warp; i <= widths[0]; i += WARPS)
      tile[i][lane] = row < stop ? X[i * all_rows + row] : 0;
    __syncthreads();

    int above = 0, start = 0;  // Where this layer's input is in `tile`, and its matrix in `theta`.
    for (int layer = 0; layer <= last; ++layer) {
      const int inputs = widths[layer] + 1, outputs = widths[layer + 1], below = above + inputs;
      for (int o = warp; o < outputs; o += WARPS) {
        real total = 0;
        for (int i = 0; i < inputs; ++i)
          total += theta[start + i * outputs + o] * tile[above + i][lane];
        tile[below + o][lane] = layer < last ? activation(total) : total;
      }
      if (warp == 0 && layer < last) tile[below + outputs][lane] = 1;
      above = below, start += inputs * outputs;
      __syncthreads();
    }

    if (warp == 0) {
      if (row < stop) {
        to_deltas(&tile[above][lane], widths[depth], LANES + 1, Y + row, all_rows);
      } else {  // Past the last row: it adds nothing to the gradient.
        for (int k = 0; k < widths[depth]; ++k) tile[above + k][lane] = 0;
      }
    }
    __syncthreads();

    for (int layer = last; layer >= 0; --layer) {
      const int inputs = widths[layer] + 1, outputs = widths[layer + 1], below = above;
      above -= inputs, start -= inputs * outputs;
      for (int p = thread; p < inputs * outputs; p += THREADS) {
        const int i = p / outputs, o = p % outputs;
        real total = 0;
        for (int r = 0; r < LANES; ++r) total += tile[above + i][r] * tile[below + o][r];
        gradient[start + p] = first_row == own_first ? total : total + gradient[start + p];
      }
      __syncthreads();
      if (layer == 0) break;
      for (int i = warp; i < inputs - 1; i += WARPS) {
        real total = 0;
        for (int o = 0; o < outputs; ++o)
          total += theta[start + i * outputs + o] * tile[below + o][lane];
        tile[above + i][lane] = total * slope(tile[above + i][lane]);
      }
      __syncthreads();
    }
  }
}
