// out = FORMULA, of the arrays x and y and the number c. `out` may be one of the arrays.

extern "C" __global__ void __launch_bounds__(THREADS)
elementwise(real* out, const real* xs, const real* ys, real c, size count) {
  const size first = size(blockIdx.x) * THREADS * PER_THREAD + threadIdx.x;
  if (first >= count) return;
  real results[PER_THREAD];
  // Every load comes before the first store, so that they are in flight together.
#pragma unroll
  for (int n = 0; n < PER_THREAD; ++n) {
    const size i = first + n * THREADS < count ? first + n * THREADS : first;
    [[maybe_unused]] const real x = xs[i], y = ys[i];
    results[n] = FORMULA;
  }
#pragma unroll
  for (int n = 0; n < PER_THREAD; ++n)
    if (first + n * THREADS < count) out[first + n * THREADS] = results[n];
}
