// The batched block-tridiagonal solver, for Python.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "fresh_workspace.hpp"
#include "plan.hpp"
#include "solvers.hpp"

namespace binding {

template <class T>
void bind_tridiagonal(nb::module_& module, const char* name) {
  using solver = tridiagonal_solver<T>;

  const auto build = [](plan<solver>* self, int device, stream_handle stream, allocator allocate,
                        std::size_t batch, std::uint32_t knots, std::uint32_t states, bool shares_matrix,
                        bool keep_factors, bool borrows) {
    new (self) plan<solver>(device, stream, std::move(allocate), [&](const auto& side) {
      return std::make_unique<solver>(
          batched::shape{states, knots, batch, shares_matrix}, side,
          batched::options{.keep_factors = keep_factors, .borrows_workspace = borrows});
    });
  };

  const auto solve = [](plan<solver>& self, stream_handle stream, const input& S, const input& b,
                        const output& x, const output& report, std::optional<T> tolerance,
                        std::optional<std::uint32_t> limit, const std::optional<output>& workspace,
                        bool is_factored) {
    const batched::systems<T> systems{span_of<const T>(S), span_of<const T>(b), span_of<T>(x),
                                      span_of<residua::solve_result<T>>(report)};
    self.run([&](solver& planned) {
      if (is_factored) {
        planned.use_factored_workspace(span_of<std::byte>(workspace.value()));
        planned.solve_factored(systems, stop_rule_of(tolerance, limit), stream_of(stream));
      } else {
        if (workspace) use_fresh_workspace(planned, self.device(), span_of<std::byte>(*workspace));
        planned.solve(systems, stop_rule_of(tolerance, limit), stream_of(stream));
      }
    });
  };

  borrower_class<solver>(module, name).def("__init__", build).def("solve", solve);
}

}  // namespace binding
