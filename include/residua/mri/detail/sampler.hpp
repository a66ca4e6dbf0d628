// The step that tells one Fourier encoding from another: from transformed grids to samples, and back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

/// Chosen at run time, so that a solver is compiled once for Cartesian and non-Cartesian data.
template <class Real, class Side>
class kspace_sampler {
 public:
  kspace_sampler() = default;
  kspace_sampler(const kspace_sampler&) = delete;
  kspace_sampler& operator=(const kspace_sampler&) = delete;
  virtual ~kspace_sampler() = default;

  [[nodiscard]] virtual image_embedding<Real> embedding() const = 0;
  /// For one coil.
  [[nodiscard]] virtual std::size_t samples() const = 0;
  /// In the memory of the side; null if the samples are the cells of the grid.
  [[nodiscard]] virtual const Real* trajectory() const = 0;
  [[nodiscard]] bool cartesian() const { return trajectory() == nullptr; }
  /// Bounds the relative error of an element, rounding apart.
  [[nodiscard]] virtual double accuracy() const = 0;
  /// 0 until the samples have positions, and different after each change of them.
  [[nodiscard]] virtual std::uint64_t revision() const = 0;
  /// The elements that `spread` works in, for up to so many coils.
  [[nodiscard]] virtual std::size_t scratch_length(std::size_t coils) const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  [[nodiscard]] virtual std::string explain() const = 0;

  virtual void sample(const complex<Real>* grids, std::size_t coils, complex<Real>* y, Side side,
                      gate entry) const = 0;
  /// The adjoint of `sample`. Writes every cell.
  virtual void spread(const complex<Real>* y, std::size_t coils, complex<Real>* grids, complex<Real>* scratch,
                      Side side, gate entry) const = 0;
};

}  // namespace residua::detail
