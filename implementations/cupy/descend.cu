// Moves `theta` against the sum of the rows of `partials`. No atomics: the order is fixed.

extern "C" __global__ void __launch_bounds__(THREADS)
descend(real* theta, const real* partials, const real* decays, real rate, size parts, size count) {
  __shared__ real sums[WARPS][LANES];
  const int lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, p = blockIdx.x * LANES + lane;
  real total = 0;
  if (p < count) {
#pragma unroll 8
    for (int part = warp; part < parts; part += WARPS) total += partials[part * count + p];
  }
  sums[warp][lane] = total;
  __syncthreads();
  if (warp == 0 && p < count) {
    for (int other = 1; other < WARPS; ++other) total += sums[other][lane];
    theta[p] -= rate * total + decays[p] * theta[p];
  }
}
