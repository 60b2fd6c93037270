// Precedes every kernel of a network. The macros in capitals are from formulas.py.

__device__ __forceinline__ real activation(real x) { return ACTIVATION; }
__device__ __forceinline__ real slope([[maybe_unused]] real y) { return SLOPE; }

__device__ __forceinline__ void softmax(real* z, int width, size stride) {
  if (width == 2) {  // The same as below, with one exp and not two.
    const real odds = exp(-fabs(z[0] - z[stride])), likelier = 1 / (1 + odds);
    const bool first_wins = z[0] > z[stride];
    z[0] = first_wins ? likelier : odds * likelier;
    z[stride] = first_wins ? odds * likelier : likelier;
  } else {
    real largest = z[0], total = 0;
    for (int k = 1; k < width; ++k) largest = fmax(largest, z[k * stride]);
    for (int k = 0; k < width; ++k) total += z[k * stride] = exp(z[k * stride] - largest);
    const real scale = 1 / total;
    for (int k = 0; k < width; ++k) z[k * stride] *= scale;
  }
}

// Turns one row's logits, which lie `stride` apart, into its outputs.
__device__ __forceinline__ void to_outputs(real* z, int width, size stride) {
  if (SOFTMAX) {
    softmax(z, width, stride);
  } else {
    for (int k = 0; k < width; ++k) {
      const real x = z[k * stride];
      z[k * stride] = OUTPUT;
    }
  }
}

// Replaces one row's logits by the derivatives of the loss with respect to them.
__device__ __forceinline__ void to_deltas(real* z, int width, size stride, const real* targets,
                                          size target_stride) {
  to_outputs(z, width, stride);
  for (int k = 0; k < width; ++k) {
    const real y = z[k * stride];
    z[k * stride] = (y - targets[k * target_stride]) * (ERROR_SLOPE);
  }
}

// The next value of the parameter `p`, whose `moments` it changes in place.
__device__ __forceinline__ real updated(real p, real* moments, real total, real penalty, real rows,
                                        real lr, [[maybe_unused]] real t) {
  const real g = GRADIENT;
  real u = MOMENTS > 0 ? moments[0] : 0, v = MOMENTS > 1 ? moments[1] : 0;
  UPDATE;
  if (MOMENTS > 0) moments[0] = u;
  if (MOMENTS > 1) moments[1] = v;
  return p;
}
