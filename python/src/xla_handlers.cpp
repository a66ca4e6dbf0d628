// Every buffer is dense, and has all the batch's axes in front. One without elements is an array left out. S
// and the arrays of a control problem may hold one member, which all share. In the latter, any other axis of
// length 1 is shared too.
#include "xla_handlers.hpp"

#include <xla/ffi/api/ffi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <exception>
#include <memory>
#include <string>

#include "solvers.hpp"
#include "xla_plans.hpp"

namespace binding {
namespace {

namespace ffi = xla::ffi;

template <class T>
cuda::std::span<T> elements_of(const ffi::AnyBuffer& buffer) {
  return {static_cast<T*>(buffer.untyped_data()), buffer.size_bytes() / sizeof(T)};
}

// The length of an axis, counted from the last, which is 1.
std::uint32_t extent(const ffi::AnyBuffer& buffer, std::size_t from_end) {
  const auto dimensions = buffer.dimensions();
  return static_cast<std::uint32_t>(dimensions[dimensions.size() - from_end]);
}

// How many members the buffer holds, in its first `batch_axes` axes.
std::size_t members_of(const ffi::AnyBuffer& buffer, std::size_t batch_axes) {
  std::size_t members = 1;
  for (std::size_t i = 0; i < batch_axes; ++i) members *= static_cast<std::size_t>(buffer.dimensions()[i]);
  return members;
}

// A member's axes are (knot, row, column), (knot, row), or for x0 (row).
template <class T>
control::view<const T> shared_view_of(const ffi::AnyBuffer& buffer, std::size_t batch_axes) {
  using control::strides;
  static constexpr std::array axes{&strides::knot, &strides::row, &strides::column};
  const auto dimensions = buffer.dimensions();
  const std::size_t own_axes = dimensions.size() - batch_axes;
  strides steps{0, 0, 0, 0};
  std::ptrdiff_t entries = 1;
  for (std::size_t i = own_axes; i-- > 0;) {
    if (dimensions[batch_axes + i] > 1) steps.*axes[own_axes == 1 ? 1 : i] = entries;
    entries *= dimensions[batch_axes + i];
  }
  if (members_of(buffer, batch_axes) > 1) steps.batch = entries;
  return {elements_of<const T>(buffer), steps};
}

struct call {
  place where;
  ffi::RemainingArgs arguments;
  ffi::RemainingRets results;
  ffi::Dictionary attributes;

  [[nodiscard]] ffi::AnyBuffer input(std::size_t i) const { return arguments.get<ffi::AnyBuffer>(i).value(); }
  [[nodiscard]] ffi::AnyBuffer output(std::size_t i) const { return *results.get<ffi::AnyBuffer>(i).value(); }
  template <class T>
  [[nodiscard]] T option(const char* name) const {
    return static_cast<T>(attributes.get<double>(name).value());
  }

  // On a device the statuses are not there yet.
  template <class Result>
  void check(cuda::std::span<Result> report) const {
    if (where.device != cpu || !option<bool>("check")) return;
    const bool is_budget = option<double>("tolerance") == 0;
    for (std::size_t i = 0; i < report.size(); ++i) {
      const residua::solve_status status = report[i].status;
      if (report[i].converged() || (is_budget && status == residua::solve_status::iteration_limit)) continue;
      throw residua::error("member " + std::to_string(i) + " ended as " + to_string(status));
    }
  }
};

// (S, b) -> (x, report)
struct tridiagonal {
  template <class T>
  static void run(const call& c) {
    using solver = tridiagonal_solver<T>;
    const auto report = elements_of<residua::solve_result<T>>(c.output(1));
    const bool shares_matrix = members_of(c.input(0), c.output(1).dimensions().size() - 1) != report.size();
    const batched::shape shape{extent(c.input(1), 1), extent(c.input(1), 2), report.size(), shares_matrix};
    const batched::systems<T> systems{elements_of<const T>(c.input(0)), elements_of<const T>(c.input(1)),
                                      elements_of<T>(c.output(0)), report};
    const residua::stop_rule<T> stop{c.option<T>("tolerance"), 0, c.option<std::uint32_t>("max_iterations")};
    xla_plans<solver>::run(
        c.where, {shape.batch, shape.knots, shape.state_size, shares_matrix},
        [&](const auto& side) { return std::make_unique<solver>(shape, side); },
        [&](solver& planned) { planned.solve(systems, stop, c.where.stream); });
    c.check(report);
  }
};

// (problem) -> (solution, report), or for the adjoint
// (problem, multipliers, terms) -> (solution, report, adjoint solution, its report).
//
// XLA may run other solves between a forward call and its adjoint, so no factor outlives a call. The adjoint
// starts from the forward multipliers, which share their memory with its own, and so finds the active set at
// once.
struct optimal_control {
  template <class T>
  static void run(const call& c) {
    using solver = control::solver<T>;
    const std::size_t batch_axes = c.output(solution_arrays).dimensions().size() - 1;
    const auto inputs = [&](std::size_t first) {
      return [&c, first, batch_axes](std::size_t i) {
        return shared_view_of<T>(c.input(first + i), batch_axes);
      };
    };
    const auto outputs = [&](std::size_t first) {
      return [&c, first](std::size_t i) { return control::view<T>(elements_of<T>(c.output(first + i))); };
    };
    const bool is_adjoint = c.arguments.size() > problem_arrays;
    const auto report = elements_of<control::result<T>>(c.output(solution_arrays));
    const ffi::AnyBuffer x = c.output(0), u = c.output(1), g = c.output(solution_arrays - 1);
    const control::shape shape{extent(x, 1), extent(u, 1), extent(g, 1), extent(x, 2), report.size()};
    const control::settings<T> chosen{c.option<T>("tolerance"), c.option<std::uint32_t>("max_iterations"),
                                      c.option<T>("regularisation"), is_adjoint};

    const auto work = [&](solver& planned) {
      planned.solve(problem_of<T>(inputs(0)), limits_of<T>(inputs(0), extent(g, 2) == shape.knots),
                    solution_of<T>(outputs(0)), report, {chosen}, c.where.stream);
      if (!is_adjoint) return;
      planned.resolve(terms_of<T>(inputs(c.arguments.size() - term_arrays)),
                      solution_of<T>(outputs(solution_arrays + 1)),
                      elements_of<control::result<T>>(c.output(c.results.size() - 1)), {}, c.where.stream);
    };
    xla_plans<solver>::run(
        c.where, {shape.batch, shape.knots, shape.states, shape.inputs, shape.rows, is_adjoint},
        [&](const auto& side) {
          return std::make_unique<solver>(shape, side, control::options{.keep_factors = is_adjoint});
        },
        work);
    c.check(report);
  }
};

template <class Target>
ffi::Error on_any(std::int32_t device, cudaStream_t stream, ffi::RemainingArgs arguments,
                  ffi::RemainingRets results, ffi::Dictionary attributes) try {
  const call c{{device, stream}, arguments, results, attributes};
  if (c.output(0).element_type() == ffi::F32) {
    Target::template run<float>(c);
  } else {
    Target::template run<double>(c);
  }
  return ffi::Error::Success();
} catch (const std::exception& error) {
  return ffi::Error::InvalidArgument(std::string("residua: ") + error.what());
}

template <class Target>
ffi::Error on_cpu(ffi::RemainingArgs arguments, ffi::RemainingRets results, ffi::Dictionary attributes) {
  return on_any<Target>(cpu, nullptr, arguments, results, attributes);
}

auto host_binding() { return ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attrs(); }

auto device_binding() {
  return ffi::Ffi::Bind()
      .Ctx<ffi::DeviceOrdinal>()
      .Ctx<ffi::PlatformStream<cudaStream_t>>()
      .RemainingArgs()
      .RemainingRets()
      .Attrs();
}

XLA_FFI_DEFINE_HANDLER(tridiagonal_on_cpu, on_cpu<tridiagonal>, host_binding());
XLA_FFI_DEFINE_HANDLER(tridiagonal_on_gpu, on_any<tridiagonal>, device_binding());
XLA_FFI_DEFINE_HANDLER(control_on_cpu, on_cpu<optimal_control>, host_binding());
XLA_FFI_DEFINE_HANDLER(control_on_gpu, on_any<optimal_control>, device_binding());

}  // namespace

std::vector<xla_handler> xla_handlers() {
  return {{"residua_tridiagonal", "cpu", reinterpret_cast<void*>(tridiagonal_on_cpu)},
          {"residua_tridiagonal", "CUDA", reinterpret_cast<void*>(tridiagonal_on_gpu)},
          {"residua_control", "cpu", reinterpret_cast<void*>(control_on_cpu)},
          {"residua_control", "CUDA", reinterpret_cast<void*>(control_on_gpu)}};
}

}  // namespace binding
