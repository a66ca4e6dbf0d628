#include "sparse_plan.hpp"
#include "support/precompiled/sparse_solvers.cuh"

namespace binding {
namespace {

template <class T>
class planned_cg final : public sparse_plan<T> {
  using real = residua::real_t<T>;

 public:
  template <class Side>
  planned_cg(const Side& side, const residua::csr_operator<T>& A, bool jacobi)
      : solver_(residua::cg(A, jacobi ? residua::jacobi<T>(A, side) : residua::jacobi<T>::off(A, side)),
                side) {}

  void start(cuda::std::span<const T> b, cuda::std::span<T> x, const residua::stop_rule<real>& stop,
             const residua::solve_options<real>& options, residua::optional_stream stream) override {
    solver_.use_stream(stream);
    solver_.solve_async(b, x, stop, options);
  }

 private:
  support::sparse_solver<T> solver_;
};

}  // namespace

template <class T>
template <class Side>
std::unique_ptr<sparse_plan<T>> sparse_plan<T>::on(const Side& side, const residua::csr_view<T>& matrix,
                                                   bool jacobi) {
  return std::make_unique<planned_cg<T>>(side, residua::csr_operator<T>(matrix, side), jacobi);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BINDING_SPARSE_PLAN(T)                                                                    \
  template std::unique_ptr<sparse_plan<T>> sparse_plan<T>::on(const residua::on_host&,            \
                                                              const residua::csr_view<T>&, bool); \
  template std::unique_ptr<sparse_plan<T>> sparse_plan<T>::on(const residua::on_device&,          \
                                                              const residua::csr_view<T>&, bool)
// NOLINTEND(bugprone-macro-parentheses)

BINDING_SPARSE_PLAN(float);
BINDING_SPARSE_PLAN(double);
BINDING_SPARSE_PLAN(residua::complex<float>);
BINDING_SPARSE_PLAN(residua::complex<double>);

}  // namespace binding
