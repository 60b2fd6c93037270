// A small network: many steps in one launch of one block. Each thread takes whole rows forward
// and back. The widths are compile-time constants, so loops unroll and arrays become registers.

// Adds one row's share to `gradient`, and replaces `a`, the input of the first of these layers, by
// the derivative of the loss with respect to it, before its activation.
template <int START, int INPUTS, int OUTPUTS, int... REST>
__device__ __forceinline__ void backpropagate(real* a, const real* y, const real* weights,
                                              real* gradient) {
  constexpr int BIASES = START + INPUTS * OUTPUTS;
  constexpr bool HIDDEN = sizeof...(REST) > 0;
  real z[OUTPUTS];
#pragma unroll
  for (int o = 0; o < OUTPUTS; ++o) {
    real total = weights[BIASES + o];
#pragma unroll
    for (int i = 0; i < INPUTS; ++i) total += weights[START + i * OUTPUTS + o] * a[i];
    z[o] = HIDDEN ? activation(total) : total;
  }
  if constexpr (HIDDEN) {
    backpropagate<BIASES + OUTPUTS, OUTPUTS, REST...>(z, y, weights, gradient);
  } else {
    to_deltas(z, OUTPUTS, 1, y, 1);
  }
#pragma unroll
  for (int o = 0; o < OUTPUTS; ++o) gradient[BIASES + o] += z[o];
#pragma unroll
  for (int i = 0; i < INPUTS; ++i) {
    real back = 0;
#pragma unroll
    for (int o = 0; o < OUTPUTS; ++o) {
      gradient[START + i * OUTPUTS + o] += a[i] * z[o];
      back += weights[START + i * OUTPUTS + o] * z[o];
    }
    if (START > 0) a[i] = back * slope(a[i]);
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK, 1)
resident(real* theta, const real* penalised, real* moments, const real* __restrict__ X,
         const real* __restrict__ Y, real reg, real lr, size all_rows, size batch, size first,
         size first_t, size steps) {
  __shared__ real current[SIZE];
  __shared__ real gradients[SIZE][BLOCK + GROUPS];  // Padded against bank conflicts.
  __shared__ real subtotals[SIZE][GROUPS + 1];
  const int thread = threadIdx.x;
  const bool owner = thread < SIZE;  // Whether this thread updates a parameter.
  const real penalty = owner ? reg * penalised[thread] : 0;
  real own_moments[2];
  if (owner) {
    current[thread] = theta[thread];
    for (int n = 0; n < MOMENTS; ++n) own_moments[n] = moments[thread * MOMENTS + n];
  }

  for (size t = first_t; t < first_t + steps; ++t) {
    __syncthreads();
    real weights[SIZE], gradient[SIZE] = {};
#pragma unroll
    for (int p = 0; p < SIZE; ++p) weights[p] = current[p];
    const int rows = first + batch < all_rows ? batch : all_rows - first;
    for (int row = thread; row < rows; row += BLOCK) {
      real x[FEATURES], y[OUTPUT_WIDTH];
#pragma unroll
      for (int i = 0; i < FEATURES; ++i) x[i] = X[i * all_rows + first + row];
#pragma unroll
      for (int k = 0; k < OUTPUT_WIDTH; ++k) y[k] = Y[k * all_rows + first + row];
      backpropagate<0, LAYERS>(x, y, weights, gradient);
    }
#pragma unroll
    for (int p = 0; p < SIZE; ++p) gradients[p][thread] = gradient[p];
    __syncthreads();

    // Sum over the threads in two rounds, always in the same order.
    const int group = thread % GROUPS;
    for (int p = thread / GROUPS; p < SIZE; p += BLOCK / GROUPS) {
      real total = 0;
#pragma unroll
      for (int n = 0; n < BLOCK; n += GROUPS) total += gradients[p][n + group];
      subtotals[p][group] = total;
    }
    __syncthreads();
    if (owner) {
      real total = 0;
#pragma unroll
      for (int n = 0; n < GROUPS; ++n) total += subtotals[thread][n];
      current[thread] = updated(current[thread], own_moments, total, penalty, rows, lr, t);
    }
    first = first + rows < all_rows ? first + rows : 0;
  }
  if (owner) {
    theta[thread] = current[thread];
    for (int n = 0; n < MOMENTS; ++n) moments[thread * MOMENTS + n] = own_moments[n];
  }
}
