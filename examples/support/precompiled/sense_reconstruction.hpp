// SENSE reconstruction by PWLS, with every choice made at run time. It is compiled once for all programs that
// link residua_sense_reconstruction; sense_pipeline.hpp shows how the library's parts fit together.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cuda/std/span>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <residua/algebra.hpp>
#include <residua/core.hpp>
#include <residua/dual_vector.hpp>
#include <residua/penalties.hpp>
#include <residua/program.hpp>
#include <residua/sparse.hpp>

namespace support {

/// Host memory, which is copied.
template <class Real>
struct acquisition {
  residua::image_shape shape;
  cuda::std::span<const Real> trajectory;  ///< Three for each sample. Empty for Cartesian data.
  cuda::std::span<const Real> weights;  ///< One for each sample of a coil. For Cartesian data, also the mask.
  cuda::std::span<const residua::complex<Real>> maps;
};

/// The penalty, and how it is minimised.
struct sense_choices {
  double beta = 0;
  std::optional<double> delta{};  ///< Of the hyperbola. None for the quadratic potential.
  bool circulant = false;
  std::size_t history = 0;  ///< How many costs to keep.
  double accuracy = 1e-5;   ///< Of the NUFFT.
};

/// A planned reconstruction of one acquisition, for any number of its k-spaces.
template <class Real>
class sense_reconstruction {
 public:
  using vector = residua::dual_vector<residua::complex<Real>>;

  /// Each plans, and then does the work of `grid`. They throw as the library does.
  static std::unique_ptr<sense_reconstruction> on(residua::on_host target, const acquisition<Real>& scan,
                                                  const sense_choices& choices);
  static std::unique_ptr<sense_reconstruction> on(const residua::on_device& target,
                                                  const acquisition<Real>& scan,
                                                  const sense_choices& choices);

  sense_reconstruction() = default;
  sense_reconstruction(const sense_reconstruction&) = delete;
  sense_reconstruction& operator=(const sense_reconstruction&) = delete;
  virtual ~sense_reconstruction() = default;

  /// Repeats the work that a new trajectory needs: sorting, the Toeplitz kernel and the preconditioner. On
  /// the device this and `start` only enqueue, so they can be captured.
  virtual void grid() = 0;
  virtual void start(const vector& kspace, vector& image, const residua::stop_rule<Real>& stop,
                     residua::start from) = 0;
  /// The same on the caller's memory, and on the device on the caller's stream.
  virtual void start(cuda::std::span<const residua::complex<Real>> kspace,
                     cuda::std::span<residua::complex<Real>> image, const residua::stop_rule<Real>& stop,
                     const residua::solve_options<Real>& options, residua::optional_stream stream) = 0;

  /// Of the last `start`. These wait.
  [[nodiscard]] virtual residua::solve_result<Real> result() = 0;
  [[nodiscard]] virtual std::vector<double> costs() = 0;
  [[nodiscard]] virtual bool preconditioned() = 0;

  [[nodiscard]] virtual residua::lowering chosen_lowering() const = 0;
  [[nodiscard]] virtual std::string explain() const = 0;
  [[nodiscard]] virtual std::vector<cudaGraph_t> graphs() const = 0;
};

}  // namespace support
