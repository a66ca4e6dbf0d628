// The constrained control solver, which has LQR within it, in a kernel as a user writes it, in C++17. Only
// compiled.
#include <cstddef>

#include <residua/control.cuh>

// NOLINTBEGIN(misc-use-internal-linkage): nvcc drops a kernel that is internal and never launched.
namespace portability {

namespace control = residua::control;

#ifdef __CUDACC_RDC__
constexpr unsigned threads = 512;  // As in the batched kernel, they leave a callee 128 registers.
#else
constexpr unsigned threads = 256;
#endif

template <class T>
using qp = residua::block::qp<T, 4, 2, 1, 16, threads>;

template <class T>
__global__ void __launch_bounds__(qp<T>::threads, 1)
    with_qp(control::problem<T> problem, control::limits<T> limits, control::solution<T> solution,
            void* storage, control::result<T>* result) {
  alignas(16) extern __shared__ std::byte qp_scratch[];
  *result = qp<T>{qp_scratch, storage}.solve(problem, limits, solution);
}

template __global__ void with_qp<float>(control::problem<float>, control::limits<float>,
                                        control::solution<float>, void*, control::result<float>*);

#ifdef SHARED_BYTES  // From check.py.
static_assert(qp<float>::scratch_bytes <= SHARED_BYTES);
static_assert(residua::block::qp<double, 64, 32, 8, 32>::scratch_bytes <= SHARED_BYTES);
#endif

}  // namespace portability
// NOLINTEND(misc-use-internal-linkage)
