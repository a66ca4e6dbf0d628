// PETSc's CG with Jacobi, for a fixed budget. Its errors end the job.
#pragma once

#ifdef RESIDUA_WITH_PETSC

#include <petscksp.h>

#include <vector>

#include "distributed/stencils.hpp"

namespace bench::over_ranks {

class petsc_cg {
 public:
  petsc_cg(const stencil_rows& rows, const std::vector<double>& b, PetscInt iterations)
      : x_values_(b.size()) {
    const std::vector<PetscInt> offsets(rows.offsets.begin(), rows.offsets.end());
    const std::vector<PetscInt> indices(rows.indices.begin(), rows.indices.end());
    const auto own = static_cast<PetscInt>(rows.own.count);
    PetscInitializeNoArguments();
    PetscPushErrorHandler(PetscMPIAbortErrorHandler, nullptr);
    MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, own, own, PETSC_DETERMINE, PETSC_DETERMINE, offsets.data(),
                              indices.data(), rows.values.data(), &A_);
    VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, own, PETSC_DETERMINE, b.data(), &b_);
    VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, own, PETSC_DETERMINE, x_values_.data(), &x_);

    PC preconditioner = nullptr;
    KSPCreate(PETSC_COMM_WORLD, &solver_);
    KSPSetOperators(solver_, A_, A_);
    KSPSetType(solver_, KSPCG);
    KSPGetPC(solver_, &preconditioner);
    PCSetType(preconditioner, PCJACOBI);
    KSPSetNormType(solver_, KSP_NORM_NATURAL);  // Its fastest: r.z serves as the norm, which saves a pass.
    KSPSetTolerances(solver_, 0, 0, PETSC_DEFAULT, iterations);
    KSPSetUp(solver_);
  }
  petsc_cg(const petsc_cg&) = delete;
  petsc_cg& operator=(const petsc_cg&) = delete;
  ~petsc_cg() {
    KSPDestroy(&solver_);
    VecDestroy(&x_);
    VecDestroy(&b_);
    MatDestroy(&A_);
    PetscFinalize();
  }

  /// From zero.
  double solve_microseconds() {
    MPI_Barrier(PETSC_COMM_WORLD);
    const double start = MPI_Wtime();
    KSPSolve(solver_, b_, x_);
    return 1e6 * (MPI_Wtime() - start);
  }
  [[nodiscard]] const std::vector<double>& x() const { return x_values_; }

 private:
  std::vector<double> x_values_;
  Mat A_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  KSP solver_ = nullptr;
};

}  // namespace bench::over_ranks

#endif
