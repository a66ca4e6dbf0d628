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

/// Host memory, which is copied. A reconstruction on the device takes its maps from either side.
template <class Real>
struct acquisition {
  residua::image_shape shape;
  cuda::std::span<const Real> trajectory;  ///< Three for each sample. Empty for Cartesian data.
  cuda::std::span<const Real> weights;  ///< One for each sample of a coil. For Cartesian data, also the mask.
  cuda::std::span<const residua::complex<Real>> maps;  ///< Coil after coil, and then set after set.
  std::size_t sets = 1;                                ///< Each gives an image.
  cuda::std::span<const Real> field_map{};             ///< In Hz, for each pixel. Empty for none.
  cuda::std::span<const Real> times{};  ///< In seconds, for each sample of a coil or of one shot.
};

/// The penalty, and how it is minimised.
struct sense_choices {
  double beta = 0;
  std::optional<double> delta{};           ///< Of the hyperbola. None for the quadratic potential.
  bool circulant = false;                  ///< It is left out with several sets of maps.
  std::size_t history = 0;                 ///< How many costs to keep.
  std::optional<double> accuracy{};        ///< Of the NUFFT. None for the default of the precision.
  bool tikhonov = false;                   ///< Penalise the pixels, not their differences. It takes no delta.
  bool relative_beta = false;              ///< beta is a multiple of `data_curvature`, and follows it.
  std::optional<double> field_accuracy{};  ///< The same, of the time segmentation.
  std::size_t batch = 1;   ///< The most k-spaces that one `start` takes. Each has a slot, with scratch.
  bool maps_vary = false;  ///< Whether each slot has maps of its own.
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

  /// These three take host memory of the lengths that were planned, check it, and redo only the work that
  /// depends on it. They wait for the device, before and after. An empty trajectory stays as it was. A
  /// `start` that was captured earlier keeps the beta that it had.
  virtual void set_sampling(cuda::std::span<const Real> trajectory, cuda::std::span<const Real> weights) = 0;
  /// For one slot if `maps_vary`, and otherwise, with slot 0, for all.
  virtual void set_maps(cuda::std::span<const residua::complex<Real>> maps, std::size_t slot) = 0;
  /// It may change the number of segments, so graphs that have captured this must not be replayed afterwards.
  virtual void set_field(cuda::std::span<const Real> field_map, cuda::std::span<const Real> times) = 0;

  /// Repeats the work that a new trajectory needs: sorting, the Toeplitz kernel and the preconditioner. On
  /// the device this and `start` only enqueue, so they can be captured.
  virtual void grid() = 0;
  /// `kspace` holds from 1 to `batch` k-spaces, and `image` an image for each set of each.
  virtual void start(const vector& kspace, vector& image, const residua::stop_rule<Real>& stop,
                     residua::start from) = 0;
  /// The same on the caller's memory, and on the device on the caller's stream. `options.result` is empty,
  /// or has an element for each k-space.
  virtual void start(cuda::std::span<const residua::complex<Real>> kspace,
                     cuda::std::span<residua::complex<Real>> image, const residua::stop_rule<Real>& stop,
                     const residua::solve_options<Real>& options, residua::optional_stream stream) = 0;

  /// Of one k-space of the last `start`. These wait.
  [[nodiscard]] virtual residua::solve_result<Real> result(std::size_t slot = 0) = 0;
  [[nodiscard]] virtual std::vector<double> costs(std::size_t slot = 0) = 0;
  [[nodiscard]] virtual bool preconditioned(std::size_t slot = 0) = 0;

  /// The mean diagonal of A^H W A for the slot's maps: the scale on which beta acts.
  [[nodiscard]] virtual double data_curvature(std::size_t slot) const = 0;
  /// The beta of the slot's cost, which is never relative.
  [[nodiscard]] virtual double beta(std::size_t slot) const = 0;
  /// The time segments of A. It is 0 without a field map.
  [[nodiscard]] virtual std::size_t segments() const = 0;

  [[nodiscard]] virtual residua::lowering chosen_lowering() const = 0;
  [[nodiscard]] virtual std::string explain() const = 0;
  [[nodiscard]] virtual std::vector<cudaGraph_t> graphs() const = 0;
};

}  // namespace support
