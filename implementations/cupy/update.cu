// Updates `theta` from the sum of the rows of `partials`. No atomics: the order is fixed.
// SHARERS threads share each parameter's sum.

extern "C" __global__ void __launch_bounds__(THREADS)
update(real* theta, const real* penalised, real* moments, const real* partials, size parts,
       size count, real reg, real rows, real lr, real t) {
  constexpr int PARAMETERS = THREADS / SHARERS;  // Of one block.
  __shared__ real sums[SHARERS][PARAMETERS];
  const int column = threadIdx.x % PARAMETERS, sharer = threadIdx.x / PARAMETERS;
  const size p = size(blockIdx.x) * PARAMETERS + column;
  real total = 0;
  if (p < count) {
#pragma unroll 8
    for (int part = sharer; part < parts; part += SHARERS) total += partials[part * count + p];
  }
  sums[sharer][column] = total;
  __syncthreads();
  if (sharer == 0 && p < count) {
    for (int other = 1; other < SHARERS; ++other) total += sums[other][column];
    theta[p] = updated(theta[p], moments + p * MOMENTS, total, reg * penalised[p], rows, lr, t);
  }
}
