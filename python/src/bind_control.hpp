// The batched control solver, for Python.
#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "fresh_workspace.hpp"
#include "plan.hpp"
#include "solvers.hpp"

namespace binding {

/// Views of `arrays`, by position. `kinds` has a letter for each: a Matrix or a vector at each knot, or x0.
template <class T, std::size_t Count>
auto views_of(const std::array<std::optional<input>, Count>& arrays, std::string_view kinds) {
  return [&arrays, kinds](std::size_t i) -> control::view<T> {
    using control::strides;
    static constexpr std::array matrix{&strides::batch, &strides::knot, &strides::row, &strides::column};
    static constexpr std::array state{&strides::batch, &strides::row};
    const std::optional<input>& array = arrays[i];
    if (!array) return {};
    if (kinds[i] == '0') return view_of<T>(*array, {state.data(), state.size()});
    return view_of<T>(*array, {matrix.data(), kinds[i] == 'M' ? matrix.size() : matrix.size() - 1});
  };
}

/// The report and the solution, which are dense: their arrays, and each one's start and length in entries.
/// With an array for each, the starts do not count.
using field_numbers = std::array<std::size_t, 1 + solution_arrays>;
using fields = std::tuple<std::vector<output>, field_numbers, field_numbers>;

template <class T>
cuda::std::span<T> field_of(const fields& written, std::size_t i) {
  const auto& [arrays, starts, counts] = written;
  if (arrays.size() > 1) return span_of<T>(arrays[i]);
  return span_of<T>(arrays[0]).subspan(starts[i], counts[i]);
}

template <class T>
cuda::std::span<control::result<T>> report_in(const fields& written) {
  const cuda::std::span<T> entries = field_of<T>(written, 0);
  return {reinterpret_cast<control::result<T>*>(entries.data()),
          entries.size_bytes() / sizeof(control::result<T>)};
}

template <class T>
control::solution<T> solution_in(const fields& written) {
  return solution_of<T>([&](std::size_t i) { return control::view<T>(field_of<T>(written, 1 + i)); });
}

template <class T>
void bind_control(nb::module_& module, const char* name) {
  using solver = control::solver<T>;

  const auto build = [](plan<solver>* self, int device, stream_handle stream, allocator allocate,
                        std::size_t batch, std::uint32_t knots, std::uint32_t states, std::uint32_t inputs,
                        std::uint32_t rows, bool keep_factors, bool borrows) {
    new (self) plan<solver>(device, stream, std::move(allocate), [&](const auto& side) {
      return std::make_unique<solver>(
          control::shape{states, inputs, rows, knots, batch}, side,
          control::options{.keep_factors = keep_factors, .borrows_workspace = borrows});
    });
  };

  const auto solve = [](plan<solver>& self, stream_handle stream,
                        const std::array<std::optional<input>, problem_arrays>& problem,
                        const fields& written, bool has_terminal_rows, std::optional<T> tolerance,
                        std::uint32_t limit, T regularisation, bool warm_start,
                        const std::optional<output>& workspace) {
    const auto given = views_of<const T>(problem, "MMvMMMvv0vvvvMMvvvvvv");
    const control::settings<T> chosen{tolerance.value_or(control::settings<T>::no_tolerance), limit,
                                      regularisation, warm_start};
    self.run([&](solver& planned) {
      if (workspace) use_fresh_workspace(planned, self.device(), span_of<std::byte>(*workspace));
      planned.solve(problem_of<T>(given), limits_of<T>(given, has_terminal_rows), solution_in<T>(written),
                    report_in<T>(written), {chosen}, stream_of(stream));
    });
  };

  const auto resolve = [](plan<solver>& self, stream_handle stream,
                          const std::array<std::optional<input>, term_arrays>& terms, const fields& written,
                          bool has_terminal_rows, const output& workspace) {
    self.run([&](solver& planned) {
      planned.use_factored_workspace(span_of<std::byte>(workspace), has_terminal_rows);
      planned.resolve(terms_of<T>(views_of<const T>(terms, "vvv0")), solution_in<T>(written),
                      report_in<T>(written), {}, stream_of(stream));
    });
  };

  borrower_class<solver>(module, name).def("__init__", build).def("solve", solve).def("resolve", resolve);
}

}  // namespace binding
