// Kernels without launch bounds, whose registers register_limit.py counts. Each keeps a few values of its
// own alive across the solve, as a caller's kernel would.
#include <cstddef>
#include <cstdint>

#include <residua/block.cuh>

alignas(16) extern __shared__ std::byte scratch[];

namespace {

template <class T, std::uint32_t n>
__global__ void solve_with_any_threads(T* x, const T* S, T* Pinv, const T* b, T tolerance,
                                       residua::solve_result<T>* results, volatile float* own) {
  constexpr std::uint32_t knots = 32;
  float kept[6];
  for (float& value : kept) value = own[threadIdx.x];

  const std::size_t vector = blockIdx.x * residua::block::padded_size<n, knots>;
  const std::size_t matrix = blockIdx.x * residua::block::strips_size<n, knots>;
  residua::block::form_symmetric_stair<T, n, knots>(Pinv + matrix, S + matrix);
  results[blockIdx.x] = residua::pcg<T, n, knots>(x + vector, S + matrix, Pinv + matrix, b + vector,
                                                  reinterpret_cast<T*>(scratch), 100, tolerance, 0, nullptr);

  for (const float value : kept) own[threadIdx.x] = value;
}

template <class T, std::uint32_t n>
__global__ void factor_with_any_threads(T* S, T* v, int* fail) {
  constexpr std::uint32_t knots = 9;
  residua::block::form_symmetric_stair<T, n, knots>(v, S);
  residua::bdsv<T, knots, n, true>(S + blockIdx.x * residua::block::strips_size<n, knots>, v,
                                   reinterpret_cast<T*>(scratch), fail);
}

template <class T, std::uint32_t n>
__global__ void factor_once_with_any_threads(T* S, T* first, T* second, int* fail) {
  constexpr std::uint32_t knots = 32;
  S += blockIdx.x * residua::block::strips_size<n, knots>;
  residua::bdsv_factor<T, knots, n, true>(S, reinterpret_cast<T*>(scratch), fail);
  residua::bdsv_solve<T, knots, n>(S, first, reinterpret_cast<T*>(scratch));
  residua::bdsv_solve<T, knots, n>(S, second, reinterpret_cast<T*>(scratch));
}

template <class T, std::uint32_t... n>
void launch_each() {
  (solve_with_any_threads<T, n><<<1, 1024>>>({}, {}, {}, {}, {}, {}, {}), ...);
  (factor_with_any_threads<T, n><<<1, 1024>>>({}, {}, {}), ...);
}

}  // namespace

int main() {
#ifdef FEW_SIZES
  launch_each<float, 14, 64>();
  launch_each<double, 12, 14, 64>();
#else
  factor_once_with_any_threads<float, 14><<<1, 1024>>>({}, {}, {}, {});
  factor_once_with_any_threads<double, 14><<<1, 1024>>>({}, {}, {}, {});
  launch_each<float, 4, 8, 12, 13, 14, 16, 28, 41, 64>();
  launch_each<double, 4, 8, 12, 13, 14, 16, 28, 41, 64>();
#endif
}
