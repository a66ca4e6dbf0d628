// residua._mri: SENSE reconstruction, which needs cuFFT, and FFTW for the CPU. All arrays but the maps and
// those of `solve` are the host's.
#include <nanobind/stl/array.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <residua/mri/coil_maps.hpp>
#include <residua/mri/field_map.hpp>
#include <residua/mri/trajectory.hpp>

#include "plan.hpp"
#include "support/precompiled/sense_reconstruction.hpp"

namespace binding {
namespace {

using extents = std::array<std::size_t, 3>;

residua::image_shape shape_of(extents image) { return residua::image_shape(image[0], image[1], image[2]); }

template <class Real>
void check_sampling(extents image, const input& trajectory, const input& weights) {
  if (trajectory.size() > 0) {
    residua::check_trajectory(shape_of(image), span_of<const Real>(trajectory));
    residua::check_trajectory_units(shape_of(image), span_of<const Real>(trajectory));
  }
  residua::check_weights(span_of<const Real>(weights));
}

template <class Real>
void check_field(const input& field_map, const input& times) {
  residua::check_field_map(span_of<const Real>(field_map));
  residua::check_times(span_of<const Real>(times));
  residua::check_field_cycles(span_of<const Real>(field_map), span_of<const Real>(times));
}

template <class Real>
void bind_sense(nb::module_& module, const char* name) {
  using solver = support::sense_reconstruction<Real>;
  using pixel = residua::complex<Real>;

  const auto build = [](plan<solver>* self, int device, stream_handle stream, allocator allocate,
                        extents image, std::size_t sets, const input& trajectory, const input& weights,
                        const input& maps, const input& field_map, const input& times, double beta,
                        bool relative_beta, bool tikhonov, std::optional<double> delta, bool circulant,
                        std::optional<double> field_accuracy, std::size_t batch, bool maps_vary) {
    if (field_accuracy) residua::check_field_accuracy<Real>(*field_accuracy, "field_accuracy");
    const support::acquisition<Real> scan{shape_of(image),
                                          span_of<const Real>(trajectory),
                                          span_of<const Real>(weights),
                                          span_of<const pixel>(maps),
                                          sets,
                                          span_of<const Real>(field_map),
                                          span_of<const Real>(times)};
    const support::sense_choices choices{.beta = beta,
                                         .delta = delta,
                                         .circulant = circulant,
                                         .tikhonov = tikhonov,
                                         .relative_beta = relative_beta,
                                         .field_accuracy = field_accuracy,
                                         .batch = batch,
                                         .maps_vary = maps_vary};
    new (self) plan<solver>(device, stream, std::move(allocate),
                            [&](const auto& side) { return solver::on(side, scan, choices); });
  };

  // The setters take a slot alike, although only the maps have one.
  const auto set_sampling = [](plan<solver>& self, stream_handle, std::size_t, const input& trajectory,
                               const input& weights) {
    self.run([&](solver& planned) {
      planned.set_sampling(span_of<const Real>(trajectory), span_of<const Real>(weights));
    });
  };
  const auto set_field = [](plan<solver>& self, stream_handle, std::size_t, const input& field_map,
                            const input& times) {
    self.run([&](solver& planned) {
      planned.set_field(span_of<const Real>(field_map), span_of<const Real>(times));
    });
  };
  const auto set_maps = [](plan<solver>& self, stream_handle, std::size_t slot, const input& maps) {
    self.run([&](solver& planned) { planned.set_maps(span_of<const pixel>(maps), slot); });
  };

  const auto solve = [](plan<solver>& self, stream_handle stream, const input& kspace, const output& x,
                        const output& report, std::optional<Real> tolerance,
                        std::optional<std::uint32_t> limit, bool has_guess) {
    const residua::solve_options<Real> options{has_guess ? residua::start::from_x : residua::start::from_zero,
                                               span_of<residua::solve_result<Real>>(report)};
    self.run([&](solver& planned) {
      planned.start(span_of<const pixel>(kspace), span_of<pixel>(x), stop_rule_of(tolerance, limit), options,
                    stream_of(stream));
    });
  };

  // A row for each slot: beta, and the data's curvature.
  const auto write_strengths = [](plan<solver>& self, stream_handle, const output& rows) {
    const auto strengths = span_of<double>(rows);
    self.run([&](const solver& planned) {
      for (std::size_t slot = 0; slot < strengths.size() / 2; ++slot) {
        strengths[2 * slot] = planned.beta(slot);
        strengths[2 * slot + 1] = planned.data_curvature(slot);
      }
    });
  };

  plan_class<solver>(module, name)
      .def("__init__", build)
      .def("set_sampling", set_sampling)
      .def("set_field", set_field)
      .def("set_maps", set_maps)
      .def("write_strengths", write_strengths)
      .def("solve", solve);
}

template <class Real>
void bind_estimator(nb::module_& module, const char* name) {
  using estimator = residua::coil_map_estimator<Real>;
  using pixel = residua::complex<Real>;

  const auto build = [](estimator* self, extents image, std::size_t coils) {
    new (self) estimator(shape_of(image), coils);
  };
  const auto add = [](estimator& self, const input& trajectory, const input& weights, const input& kspace) {
    self.add(span_of<const Real>(trajectory), span_of<const Real>(weights), span_of<const pixel>(kspace));
  };
  const auto write_maps = [](const estimator& self, const output& maps) {
    const nb::gil_scoped_release released;
    std::ranges::copy(self.maps(), span_of<pixel>(maps).begin());
  };
  nb::class_<estimator>(module, name).def("__init__", build).def("add", add).def("write_maps", write_maps);
}

}  // namespace
}  // namespace binding

NB_MODULE(_mri, module) {
  binding::translate_errors();
  module.def("check_sampling_complex64", binding::check_sampling<float>);
  module.def("check_sampling_complex128", binding::check_sampling<double>);
  module.def("check_field_complex64", binding::check_field<float>);
  module.def("check_field_complex128", binding::check_field<double>);
  binding::bind_sense<float>(module, "sense_complex64");
  binding::bind_sense<double>(module, "sense_complex128");
  binding::bind_estimator<float>(module, "coil_map_estimator_complex64");
  binding::bind_estimator<double>(module, "coil_map_estimator_complex128");
}
