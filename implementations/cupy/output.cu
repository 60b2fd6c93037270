// The end of the layered path's forward pass: logits become outputs, or with TRAINING, deltas.

extern "C" __global__ void __launch_bounds__(THREADS)
output(real* Z, const real* Y, size width, size rows, size first, size all_rows) {
  const size row = size(blockIdx.x) * THREADS + threadIdx.x;
  if (row >= rows) return;
  if (TRAINING) {
    to_deltas(Z + row, width, rows, Y + first + row, all_rows);
  } else {
    to_outputs(Z + row, width, rows);
  }
}
