// Lets g++ compile a kernel's CUDA C++, for scheduler.cpp to run.
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __syncthreads barrier0

extern "C" void barrier0();
extern "C" int tid_x(), ctaid_x(), nctaid_x();
struct Index { int x; };
#define threadIdx Index{tid_x()}
#define blockIdx Index{ctaid_x()}
#define gridDim Index{nctaid_x()}

// <cmath> would take longer to compile than the kernel does.
#define UNARY(name)                                              \
  static float name(float x) { return __builtin_##name##f(x); } \
  static double name(double x) { return __builtin_##name(x); }
UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(sqrt) UNARY(tanh) UNARY(fabs)
template <class T> T fmax(T a, T b) { return __builtin_fmax(a, b); }

// Each parameter's type, as ctypes spells it.
template <class T> constexpr char CODE = '?';
template <class T> constexpr char CODE<T*> = 'P';
template <> constexpr char CODE<float> = 'f';
template <> constexpr char CODE<double> = 'd';
template <> constexpr char CODE<long long> = 'l';

template <class... T> const char* codes(void (*)(T...)) {
  static const char text[] = {CODE<T>..., 0};
  return text;
}
template <class... T, std::size_t... I>
void unpack(void (*kernel)(T...), void** values, std::index_sequence<I...>) {
  kernel(*static_cast<T*>(values[I])...);
}
template <class... T> void call(void (*kernel)(T...), void** values) {
  unpack(kernel, values, std::index_sequence_for<T...>{});
}

#define EXPORT(kernel)                                           \
  extern "C" void entry(void** values) { call(kernel, values); } \
  extern "C" const char* signature() { return codes(kernel); }
