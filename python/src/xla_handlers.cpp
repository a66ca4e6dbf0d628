// Every buffer is dense, and has all the batch's axes in front. One without elements is an array left out. S
// and the arrays of a control problem may hold one member, which all share. In the latter, any other axis of
// length 1 is shared too.
//
// The last result is the workspace. A call that `is_factored` also takes it as its last argument.
#include "xla_handlers.hpp"

#include <cuda_runtime_api.h>
#include <xla/ffi/api/ffi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <exception>
#include <memory>
#include <string>

#include "fresh_workspace.hpp"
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
  int device;
  cudaStream_t stream;
  ffi::RemainingArgs arguments;
  ffi::RemainingRets results;
  ffi::Dictionary attributes;

  [[nodiscard]] ffi::AnyBuffer input(std::size_t i) const { return arguments.get<ffi::AnyBuffer>(i).value(); }
  [[nodiscard]] ffi::AnyBuffer output(std::size_t i) const { return *results.get<ffi::AnyBuffer>(i).value(); }
  [[nodiscard]] cuda::std::span<std::byte> workspace() const {
    return elements_of<std::byte>(output(results.size() - 1));
  }
  // Gives a result the values of the argument that is aliased to it. On a GPU, XLA drops the alias where the
  // argument is a slice of the arrays of a loop.
  void carry_over(std::size_t argument, std::size_t result) const {
    const ffi::AnyBuffer from = input(argument), to = output(result);
    if (device == cpu || from.untyped_data() == to.untyped_data()) return;
    residua::check_cuda(cudaMemcpyAsync(to.untyped_data(), from.untyped_data(), to.size_bytes(),
                                        cudaMemcpyDeviceToDevice, stream),
                        "copying an argument");
  }
  [[nodiscard]] cuda::std::span<std::byte> factored_workspace() const {
    carry_over(arguments.size() - 1, results.size() - 1);
    return workspace();
  }
  template <class T>
  [[nodiscard]] T option(const char* name) const {
    return static_cast<T>(attributes.get<double>(name).value());
  }

  // On a device the statuses are not there yet.
  template <class Result>
  void check(cuda::std::span<Result> report) const {
    if (device != cpu || !option<bool>("check")) return;
    const bool is_budget = option<double>("tolerance") == 0;
    for (std::size_t i = 0; i < report.size(); ++i) {
      const residua::solve_status status = report[i].status;
      if (report[i].converged() || (is_budget && status == residua::solve_status::iteration_limit)) continue;
      throw residua::error("member " + std::to_string(i) + " ended as " + to_string(status));
    }
  }
};

// (S, b) -> (x, report, workspace)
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
    const batched::options choices{.keep_factors = c.option<bool>("keep_factors"), .borrows_workspace = true};

    const auto work = [&](solver& planned) {
      if (c.option<bool>("is_factored")) {
        planned.use_factored_workspace(c.factored_workspace());
        planned.solve_factored(systems, stop, c.stream);
      } else {
        use_fresh_workspace(planned, c.device, c.workspace());
        planned.solve(systems, stop, c.stream);
      }
    };
    xla_plans<solver>::run(
        c.device, {shape.batch, shape.knots, shape.state_size, shares_matrix, choices.keep_factors},
        [&](const auto& side) { return std::make_unique<solver>(shape, side, choices); }, work);
    c.check(report);
  }
};

// (problem) -> (solution, report, workspace). Multipliers after the problem are a warm start, in the memory
// of the solution's. A call that is factored takes the linear terms for the problem.
struct optimal_control {
  template <class T>
  static void run(const call& c) {
    using solver = control::solver<T>;
    const std::size_t batch_axes = c.output(solution_arrays).dimensions().size() - 1;
    const auto inputs = [&](std::size_t i) { return shared_view_of<T>(c.input(i), batch_axes); };
    const control::solution<T> solved =
        solution_of<T>([&](std::size_t i) { return control::view<T>(elements_of<T>(c.output(i))); });
    const auto report = elements_of<control::result<T>>(c.output(solution_arrays));
    const ffi::AnyBuffer x = c.output(0), u = c.output(1), g = c.output(solution_arrays - 1);
    const control::shape shape{extent(x, 1), extent(u, 1), extent(g, 1), extent(x, 2), report.size()};
    const control::settings<T> chosen{c.option<T>("tolerance"), c.option<std::uint32_t>("max_iterations"),
                                      c.option<T>("regularisation"), c.arguments.size() > problem_arrays};
    const control::options choices{.keep_factors = c.option<bool>("keep_factors"), .borrows_workspace = true};
    const bool has_terminal_rows = extent(g, 2) == shape.knots;

    const auto work = [&](solver& planned) {
      if (c.option<bool>("is_factored")) {
        planned.use_factored_workspace(c.factored_workspace(), has_terminal_rows);
        planned.resolve(terms_of<T>(inputs), solved, report, {}, c.stream);
      } else {
        for (std::size_t i = problem_arrays; i < c.arguments.size(); ++i)
          c.carry_over(i, solution_arrays - (c.arguments.size() - i));
        use_fresh_workspace(planned, c.device, c.workspace());
        planned.solve(problem_of<T>(inputs), limits_of<T>(inputs, has_terminal_rows), solved, report,
                      {chosen}, c.stream);
      }
    };
    xla_plans<solver>::run(
        c.device, {shape.batch, shape.knots, shape.states, shape.inputs, shape.rows, choices.keep_factors},
        [&](const auto& side) { return std::make_unique<solver>(shape, side, choices); }, work);
    c.check(report);
  }
};

template <class Target>
ffi::Error on_any(std::int32_t device, cudaStream_t stream, ffi::RemainingArgs arguments,
                  ffi::RemainingRets results, ffi::Dictionary attributes) try {
  const call c{device, stream, arguments, results, attributes};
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
