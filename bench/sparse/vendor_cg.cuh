// The baseline: Jacobi CG as it is usually written, a host loop over cuSPARSE and cuBLAS that reads each dot
// product back.
#pragma once

#include <cublas_v2.h>
#include <cusparse.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/csr_matrix.hpp>

namespace bench {

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw residua::error(cublasGetStatusString(status));
}
inline void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw residua::error(cusparseGetErrorString(status));
}

/// For `double` or `residua::complex<double>`, on the default stream.
template <class T>
class vendor_cg {
  static constexpr bool is_real = std::is_same_v<T, double>;
  static constexpr cudaDataType type = is_real ? CUDA_R_64F : CUDA_C_64F;
  using buffer = residua::detail::buffer<T>;

 public:
  /// The arrays are on the device.
  vendor_cg(const residua::csr_view<T>& A, const T* inverse_diagonal)
      : n_(static_cast<int>(A.rows)), inverse_diagonal_(inverse_diagonal) {
    for (buffer* vector : {&r_, &z_, &p_, &w_}) *vector = buffer(A.rows, residua::on_device{});
    check(cublasCreate(&blas_));
    check(cusparseCreate(&sparse_));
    check(cusparseCreateConstCsr(&A_, n_, n_, static_cast<std::int64_t>(A.values.size()), A.offsets.data(),
                                 A.indices.data(), A.values.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                 CUSPARSE_INDEX_BASE_ZERO, type));
    check(cusparseCreateDnVec(&p_view_, n_, p_.data(), type));
    check(cusparseCreateDnVec(&w_view_, n_, w_.data(), type));
    std::size_t bytes = 0;
    check(cusparseSpMV_bufferSize(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, A_, p_view_, &zero,
                                  w_view_, type, CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
    workspace_ = {bytes + 1, residua::on_device{}};
    check(cusparseSpMV_preprocess(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, A_, p_view_, &zero,
                                  w_view_, type, CUSPARSE_SPMV_ALG_DEFAULT, workspace_.data()));
  }
  vendor_cg(const vendor_cg&) = delete;
  vendor_cg& operator=(const vendor_cg&) = delete;
  ~vendor_cg() {
    cusparseDestroyDnVec(p_view_);
    cusparseDestroyDnVec(w_view_);
    cusparseDestroySpMat(A_);
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  /// From x = 0, until the updated residual meets the tolerance. Returns the number of iterations.
  std::uint32_t solve(const T* b, T* x, double tolerance, std::uint32_t limit) {
    residua::check_cuda(cudaMemsetAsync(x, 0, r_.bytes()), "clearing x");
    residua::check_cuda(cudaMemsetAsync(p_.data(), 0, r_.bytes()), "clearing p");
    residua::check_cuda(cudaMemcpyAsync(r_.data(), b, r_.bytes(), cudaMemcpyDefault), "copying b");
    const double bound = tolerance * tolerance * dot(r_, r_);
    double rz = 1;
    std::uint32_t done = 0;
    for (; done < limit && dot(r_, r_) > bound; ++done) {
      precondition();
      const double next_rz = dot(r_, z_);
      const T beta = next_rz / rz;
      rz = next_rz;
      check(cublasScalEx(blas_, n_, &beta, type, p_.data(), type, 1, type));
      axpy(1, z_.data(), p_.data());
      check(cusparseSpMV(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, A_, p_view_, &zero, w_view_, type,
                         CUSPARSE_SPMV_ALG_DEFAULT, workspace_.data()));
      const double alpha = rz / dot(p_, w_);
      axpy(alpha, p_.data(), x);
      axpy(-alpha, w_.data(), r_.data());
    }
    residua::check_cuda(cudaStreamSynchronize(nullptr), "running the baseline");
    return done;
  }

 private:
  // The real part of a complex dot product is that of the parts, taken as twice as many real numbers.
  double dot(const buffer& a, const buffer& b) {
    double result = 0;
    check(cublasDdot(blas_, is_real ? n_ : 2 * n_, reinterpret_cast<const double*>(a.data()), 1,
                     reinterpret_cast<const double*>(b.data()), 1, &result));
    return result;
  }

  void axpy(T factor, const T* x, T* y) {
    check(cublasAxpyEx(blas_, n_, &factor, type, x, type, 1, y, type, 1, type));
  }

  void precondition() {
    if constexpr (is_real) {
      check(cublasDdgmm(blas_, CUBLAS_SIDE_LEFT, n_, 1, r_.data(), n_, inverse_diagonal_, 1, z_.data(), n_));
    } else {
      check(cublasZdgmm(blas_, CUBLAS_SIDE_LEFT, n_, 1, reinterpret_cast<const cuDoubleComplex*>(r_.data()),
                        n_, reinterpret_cast<const cuDoubleComplex*>(inverse_diagonal_), 1,
                        reinterpret_cast<cuDoubleComplex*>(z_.data()), n_));
    }
  }

  const T one = 1;
  const T zero = 0;
  int n_;
  const T* inverse_diagonal_;
  buffer r_, z_, p_, w_;
  residua::detail::buffer<std::byte> workspace_;
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusparseConstSpMatDescr_t A_ = nullptr;
  cusparseDnVecDescr_t p_view_ = nullptr;
  cusparseDnVecDescr_t w_view_ = nullptr;
};

}  // namespace bench
