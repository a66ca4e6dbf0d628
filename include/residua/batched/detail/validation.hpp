// The checks that come before any work. Each throws usage_error, and names the argument.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <initializer_list>
#include <string>

#include <residua/batched/problem.hpp>
#include <residua/runtime/detail/lent_workspace.hpp>
#include <residua/runtime/detail/overlap.hpp>
#include <residua/runtime/error.hpp>

namespace residua::batched::detail {

[[noreturn]] inline void throw_usage_error(const std::string& cause) {
  throw usage_error("batched solver: " + cause);
}

inline std::string describe(const shape& sizes) {
  return "a batch of " + std::to_string(sizes.batch) + " with " + std::to_string(sizes.knots) + " knots of " +
         std::to_string(sizes.state_size) + " states" + (sizes.shares_matrix ? " and one matrix" : "");
}

inline void validate_shape(const shape& sizes) {
  if (sizes.state_size == 0 || sizes.knots == 0)
    throw_usage_error("a system needs a state and a knot, but got " + describe(sizes));
  const auto require_at_most = [&](std::size_t value, std::size_t limit, const char* what) {
    if (value > limit)
      throw_usage_error(describe(sizes) + " exceeds the limit of " + std::to_string(limit) + " " + what);
  };
  require_at_most(sizes.state_size, shape::max_state_size, "states");
  require_at_most(sizes.matrix_elements(), shape::max_matrix_elements, "matrix elements in a system");
  require_at_most(sizes.batch, shape::max_batch, "systems");
  require_at_most(sizes.batch * sizes.matrix_elements(), shape::max_batch_elements, "matrix elements in all");
}

// The options, with the method decided. `compiled` is the method in the solver's type.
inline options resolve_method(options choices, method compiled, const shape& sizes) {
  const bool given = choices.preconditioner == preconditioner::given;
  const bool automatic = choices.method == method::automatic;
  if (automatic) {
    const bool takes_pcg = compiled == method::pcg || choices.preconditioner != options{}.preconditioner;
    choices.method = takes_pcg ? method::pcg : method::cholesky;
  }
  if (compiled == method::pcg && choices.method == method::cholesky)
    throw_usage_error("it was compiled for method::pcg alone, but the options ask for method::cholesky");
  if (compiled == method::cholesky && choices.method == method::pcg) {
    throw_usage_error(std::string("it was compiled for method::cholesky alone, but ") +
                      (automatic ? "a preconditioner asks" : "the options ask") + " for method::pcg");
  }
  if (choices.method == method::cholesky && given)
    throw_usage_error("method::cholesky takes no preconditioner::given");
  if (choices.method == method::pcg && choices.keep_factors)
    throw_usage_error("keep_factors needs method::cholesky");
  if (choices.method == method::cholesky && sizes.shares_matrix) choices.keep_factors = true;
  return choices;
}

// One of a call's arrays, whatever its type.
struct operand {
  const char* name;
  const void* data;
  std::size_t size;
  std::size_t bytes;

  template <class T>
  operand(const char* label, cuda::std::span<T> array)
      : name(label), data(array.data()), size(array.size()), bytes(array.size_bytes()) {}
};

inline void require_elements(const operand& array, std::size_t needed, const shape& sizes) {
  if (array.size == needed) return;
  throw_usage_error(std::string(array.name) + " has " + std::to_string(array.size) + " elements, but " +
                    describe(sizes) + " needs " + std::to_string(needed));
}

inline void require_size(const operand& array, std::size_t per_system, const shape& sizes) {
  require_elements(array, per_system * sizes.batch, sizes);
}

inline void require_strips(const operand& array, const shape& sizes) {
  require_elements(array, sizes.matrices() * sizes.matrix_elements(), sizes);
}

inline void require_size_if_given(const operand& array, std::size_t per_system, const shape& sizes) {
  if (array.size != 0) require_size(array, per_system, sizes);
}

inline void require_apart(const operand& output, const operand& input) {
  if (residua::detail::bytes_overlap(output.data, output.bytes, input.data, input.bytes))
    throw_usage_error(std::string(output.name) + " overlaps " + input.name);
}

template <class T>
void validate_systems(const shape& sizes, preconditioner kind, const systems<T>& memory) {
  const operand S("S", memory.S);
  const operand Pinv("Pinv", memory.Pinv);
  const operand b("b", memory.b);
  const operand guess("guess", memory.guess);
  const operand x("x", memory.x);
  require_strips(S, sizes);
  require_size(b, sizes.unknowns(), sizes);
  require_size(x, sizes.unknowns(), sizes);
  require_size({"results", memory.results}, 1, sizes);
  require_size_if_given(guess, sizes.unknowns(), sizes);
  require_size_if_given({"stop_rules", memory.stop_rules}, 1, sizes);
  require_size_if_given({"skip", memory.skip}, 1, sizes);
  if (kind == preconditioner::given) {
    require_strips(Pinv, sizes);
  } else if (Pinv.size != 0) {
    throw_usage_error("Pinv was passed, but the solver was not planned with preconditioner::given");
  }
  require_apart(x, S);
  require_apart(x, Pinv);
  if (x.data != b.data) require_apart(x, b);
  if (x.data != guess.data) require_apart(x, guess);
}

template <class T>
void require_apart(const residua::detail::lent_workspace& lent, const systems<T>& memory) {
  for (const operand& array : std::initializer_list<operand>{{"S", memory.S},
                                                             {"b", memory.b},
                                                             {"x", memory.x},
                                                             {"results", memory.results},
                                                             {"guess", memory.guess},
                                                             {"Pinv", memory.Pinv},
                                                             {"stop_rules", memory.stop_rules},
                                                             {"skip", memory.skip}})
    lent.require_apart(array.name, array.data, array.bytes);
}

}  // namespace residua::batched::detail
