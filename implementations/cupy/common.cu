// Precedes every kernel. `real`, the geometry and a kernel's own constants come from device.py.

using size = long long;  // What CuPy makes of a Python int.

// One row's logits, `stride` apart, become its probabilities.
__device__ __forceinline__ void to_probabilities(real* z, int classes, int stride) {
  if (classes == 1) {
    z[0] = 1 / (1 + exp(-z[0]));
  } else if (classes == 2) {  // The same softmax as below, with one exp and not two.
    const real odds = exp(-fabs(z[0] - z[stride])), likelier = 1 / (1 + odds);
    const bool first_wins = z[0] > z[stride];
    z[0] = first_wins ? likelier : odds * likelier;
    z[stride] = first_wins ? odds * likelier : likelier;
  } else {
    real largest = z[0], total = 0;
    for (int k = 1; k < classes; ++k) largest = fmax(largest, z[k * stride]);
    for (int k = 0; k < classes; ++k) total += z[k * stride] = exp(z[k * stride] - largest);
    const real scale = 1 / total;
    for (int k = 0; k < classes; ++k) z[k * stride] *= scale;
  }
}
