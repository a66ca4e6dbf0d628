// residua._mri: SENSE reconstruction, which needs cuFFT, and FFTW for the CPU.
#include <nanobind/stl/array.h>

#include <array>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <residua/mri/trajectory.hpp>

#include "plan.hpp"
#include "start_solve.hpp"
#include "support/precompiled/sense_reconstruction.hpp"

namespace binding {
namespace {

template <class Real>
void bind_sense(nb::module_& module, const char* name) {
  using solver = support::sense_reconstruction<Real>;
  using pixel = residua::complex<Real>;

  // The three arrays are the host's, and are copied.
  const auto build = [](plan<solver>* self, int device, stream_handle stream, allocator allocate,
                        std::array<std::size_t, 3> extents, const input& trajectory, const input& weights,
                        const input& maps, double beta, std::optional<double> delta, bool circulant) {
    const support::acquisition<Real> scan{residua::image_shape(extents[0], extents[1], extents[2]),
                                          span_of<const Real>(trajectory), span_of<const Real>(weights),
                                          span_of<const pixel>(maps)};
    if (!scan.trajectory.empty()) {
      residua::check_trajectory(scan.shape, scan.trajectory);
      residua::check_trajectory_units(scan.shape, scan.trajectory);
    }
    residua::check_weights(scan.weights);
    const support::sense_choices choices{.beta = beta,
                                         .delta = delta,
                                         .circulant = circulant,
                                         .accuracy = std::is_same_v<Real, float> ? 1e-5 : 1e-10};
    new (self) plan<solver>(device, stream, std::move(allocate),
                            [&](const auto& side) { return solver::on(side, scan, choices); });
  };

  plan_class<solver>(module, name).def("__init__", build).def("solve", start_solve<solver, pixel>);
}

}  // namespace
}  // namespace binding

NB_MODULE(_mri, module) {
  binding::translate_errors();
  binding::bind_sense<float>(module, "sense_complex64");
  binding::bind_sense<double>(module, "sense_complex128");
}
