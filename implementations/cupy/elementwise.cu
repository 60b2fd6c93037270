// out = FORMULA, of the arrays x, y and z and the number c. `out` may be one of the arrays.

__device__ __forceinline__ real where(bool condition, real yes, real no) {
  return condition ? yes : no;
}

extern "C" __global__ void __launch_bounds__(THREADS)
elementwise(real* out, const real* xs, const real* ys, const real* zs, real c, size count) {
  const size first = size(blockIdx.x) * THREADS * BATCH + threadIdx.x;
  if (first >= count) return;
  real results[BATCH];
  // Every load comes before the first store, so that they are in flight together.
#pragma unroll
  for (int n = 0; n < BATCH; ++n) {
    const size i = first + n * THREADS < count ? first + n * THREADS : first;
    [[maybe_unused]] const real x = xs[i], y = ys[i], z = zs[i];
    results[n] = FORMULA;
  }
#pragma unroll
  for (int n = 0; n < BATCH; ++n)
    if (first + n * THREADS < count) out[first + n * THREADS] = results[n];
}
