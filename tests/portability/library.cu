// One use of each area that the host calls, but for batches, which instantiates its kernels. Only compiled.
// The areas share a file because parsing their common headers takes longer than assembling most of them.
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <filesystem>

#include <residua/algebra.cuh>
#include <residua/io.hpp>
#include <residua/mri.cuh>
#include <residua/penalties.hpp>
#include <residua/pwls.cuh>
#include <residua/sparse.cuh>

// NOLINTBEGIN(misc-use-internal-linkage): nothing here calls these.
namespace portability {

using residua::dual_vector;
using pixel = residua::complex<float>;

// The lowering and the number of columns are chosen at run time, so this compiles the kernels of each.
bool solve_sparse(const std::filesystem::path& file, const dual_vector<double>& b, dual_vector<double>& x,
                  cuda::stream_ref stream) {
  const auto matrix = residua::io::read_matrix_market<double>(file);
  const residua::csr_operator A(matrix, stream);
  const residua::in_columns target(b.size() / A.rows(), residua::on_device{stream});
  auto solver = residua::compile(residua::cg(A, residua::jacobi(A, stream)), target);
  return solver.solve_async(b, x).get().front().converged();
}

double coarsen(const residua::csr_operator<double>& A, cuda::stream_ref stream) {
  return residua::multigrid(A, stream).complexity();
}

void smooth(residua::algebra& ops, const residua::image_shape& shape, dual_vector<float>& x,
            dual_vector<float>& gradient) {
  const residua::roughness_penalty R(shape, 0.1, residua::hyperbola(0.5));
  R.gradient(ops, x, gradient);
  ops.axpy(-ops.dot(gradient, gradient) / R.curvature(ops, x, gradient), gradient, x);
}

// In float, so with the fused convolutions of every length.
bool reconstruct(const residua::image_shape& shape, cuda::std::span<const float> trajectory,
                 cuda::std::span<const float> weights, cuda::std::span<const pixel> maps,
                 const dual_vector<pixel>& kspace, dual_vector<pixel>& image, cuda::stream_ref stream) {
  const residua::sense A(residua::nufft<float, cuda::stream_ref>(shape, trajectory, stream), maps, stream);
  const residua::normal_operator N(A, weights, stream);
  const residua::circulant_preconditioner M(N, {.roughness = 0.1}, stream);
  const residua::roughness_penalty R(shape, 0.1, residua::hyperbola(0.5));
  auto solver =
      residua::compile(residua::pwls(A, R).with_normal(N).with_preconditioner(M), residua::on_device{stream});
  return solver.solve_async(kspace, image).get().converged();
}

}  // namespace portability
// NOLINTEND(misc-use-internal-linkage)
