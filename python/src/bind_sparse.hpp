// Sparse CG, for Python.
#pragma once

#include <nanobind/stl/string_view.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "plan.hpp"
#include "support/precompiled/sparse_plan.hpp"

namespace binding {

template <class T>
void bind_sparse(nb::module_& module, const char* name) {
  using solver = support::sparse_plan<T>;
  using real = residua::real_t<T>;

  // Python keeps the matrix's three arrays for as long as the plan.
  const auto build = [](plan<solver>* self, int device, stream_handle stream, allocator allocate,
                        const input& offsets, const input& indices, const input& values,
                        std::string_view preconditioner, unsigned block_size, const input& near_null,
                        bool constants_are_null, const input& null_vectors,
                        std::optional<double> max_imbalance, std::size_t columns) {
    const residua::csr_view<T> matrix{offsets.size() - 1, offsets.size() - 1,
                                      span_of<const std::int32_t>(offsets),
                                      span_of<const std::int32_t>(indices), span_of<const T>(values)};
    support::sparse_choices<T> choices{support::sparse_preconditioner_named(preconditioner), block_size,
                                       span_of<const T>(near_null), constants_are_null,
                                       span_of<const T>(null_vectors)};
    if (max_imbalance) choices.null_options.max_imbalance = *max_imbalance;
    new (self) plan<solver>(device, stream, std::move(allocate), [&](const auto& side) {
      auto planned = solver::on(side, matrix, choices);
      planned->compile(columns);
      return planned;
    });
  };

  const auto solve = [](plan<solver>& self, stream_handle stream, const input& b, const output& x,
                        const output& report, const std::optional<output>& balances, std::size_t columns,
                        std::optional<real> tolerance, std::optional<std::uint32_t> limit, bool has_guess) {
    const residua::solve_options<real> options{has_guess ? residua::start::from_x : residua::start::from_zero,
                                               span_of<residua::solve_result<real>>(report)};
    using balance = residua::load_balance<real>;
    self.run([&](solver& planned) {
      planned.use_stream(stream_of(stream));
      planned.compile(columns);
      planned.start(span_of<const T>(b), span_of<T>(x), stop_rule_of(tolerance, limit), options,
                    balances ? span_of<balance>(*balances) : cuda::std::span<balance>{});
    });
  };

  plan_class<solver>(module, name).def("__init__", build).def("solve", solve);
}

}  // namespace binding
