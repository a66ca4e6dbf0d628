// Sparse CG, for Python.
#pragma once

#include <cstdint>
#include <utility>

#include "plan.hpp"
#include "sparse_plan.hpp"
#include "start_solve.hpp"

namespace binding {

template <class T>
void bind_sparse(nb::module_& module, const char* name) {
  using solver = sparse_plan<T>;

  // Python keeps the three arrays for as long as the plan.
  const auto build = [](plan<solver>* self, int device, stream_handle stream, allocator allocate,
                        const input& offsets, const input& indices, const input& values, bool jacobi) {
    const residua::csr_view<T> matrix{offsets.size() - 1, offsets.size() - 1,
                                      span_of<const std::int32_t>(offsets),
                                      span_of<const std::int32_t>(indices), span_of<const T>(values)};
    new (self) plan<solver>(device, stream, std::move(allocate),
                            [&](const auto& side) { return solver::on(side, matrix, jacobi); });
  };

  plan_class<solver>(module, name).def("__init__", build).def("solve", start_solve<solver, T>);
}

}  // namespace binding
