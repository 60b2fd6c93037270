// Precedes every kernel. `real`, the geometry and a kernel's own constants come from device.py.

using size = long long;  // What CuPy makes of a Python int.

__device__ __forceinline__ real where(bool condition, real yes, real no) {
  return condition ? yes : no;
}
