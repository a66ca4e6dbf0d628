// The checks that come before any work. Each throws usage_error, and names the argument.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/host/backend_interface.hpp>
#include <residua/control/options.hpp>
#include <residua/runtime/detail/lent_workspace.hpp>
#include <residua/runtime/detail/overlap.hpp>
#include <residua/runtime/error.hpp>

namespace residua::control::detail {

[[noreturn]] inline void throw_usage_error(const std::string& cause) {
  throw usage_error("control solver: " + cause);
}

inline dimensions dimensions_of(const shape& sizes) {
  return {static_cast<int>(sizes.states), static_cast<int>(sizes.inputs), static_cast<int>(sizes.rows),
          static_cast<int>(sizes.knots)};
}

// The shape, with the sizes of the solver's type filled in.
inline shape validated(shape sizes, const options& choices, std::uint32_t states, std::uint32_t inputs) {
  const auto take = [](std::uint32_t& size, std::uint32_t compiled, const std::string& what) {
    if (size == 0) size = compiled;
    if (compiled != dynamic_size && size != compiled)
      throw_usage_error("it was compiled for " + std::to_string(compiled) + " " + what + ", but got " +
                        std::to_string(size));
  };
  take(sizes.states, states, "states");
  take(sizes.inputs, inputs, "inputs");
  const auto require = [](std::size_t value, std::size_t least, std::size_t most, const std::string& what) {
    if (value < least || value > most) {
      throw_usage_error("it takes from " + std::to_string(least) + " to " + std::to_string(most) + " " +
                        what + ", but got " + std::to_string(value));
    }
  };
  require(sizes.states, 1, max_size, "states");
  require(sizes.inputs, 1, max_size, "inputs");
  require(sizes.rows, 0, max_rows, "general rows");
  require(sizes.knots, 1, max_knots(sizes.states, sizes.inputs, sizes.rows), "knots of this size");
  require(sizes.batch, 0, shape::max_batch, "members");
  if (choices.segments != 0)
    require(choices.segments, 1, min_of<std::size_t>(options::max_segments, sizes.knots), "segments");
  return sizes;
}

// The doubles in that many workspaces.
inline std::size_t room_for(std::size_t count, std::size_t elements) {
  if (count > (std::size_t{1} << 48) / elements)
    throw_usage_error("its workspace would not fit in any memory");
  return count * elements;
}

// One of a call's arrays, whatever its type.
struct operand {
  const char* name;
  const void* data;
  std::size_t size;
  std::size_t element_bytes;
  bool is_output;
  strides given;
  extents shape;

  template <class T>
  operand(const char* label, const view<T>& array, extents of_member)
      : name(label),
        data(array.data),
        size(array.size),
        element_bytes(sizeof(T)),
        is_output(!std::is_const_v<T>),
        given(array.strides),
        shape(of_member) {}

  [[nodiscard]] std::size_t entries(std::size_t batch) const {
    return data == nullptr ? 0 : batch * shape.knots * shape.rows * shape.columns;
  }
  [[nodiscard]] bool is_dense() const {
    return given.batch == strides::dense && given.knot == strides::dense && given.row == strides::dense &&
           given.column == strides::dense;
  }
};

template <class T>
auto operands_of(const call<T>& c, const shape& sizes) {
  const dimensions d = dimensions_of(sizes);
  const extents x{d.knots, d.n}, u{d.steps(), d.m}, g{d.row_knots(c.limits.has_terminal_rows), d.rows};
  const problem<T>& p = c.problem;
  const limits<T>& l = c.limits;
  const solution<T>& s = c.solution;
  return std::to_array<operand>({
      {"A", p.A, {d.steps(), d.n, d.n}},
      {"B", p.B, {d.steps(), d.n, d.m}},
      {"c", p.c, {d.steps(), d.n}},
      {"Q", p.Q, {d.knots, d.n, d.n}},
      {"R", p.R, {d.steps(), d.m, d.m}},
      {"M", p.M, {d.steps(), d.m, d.n}},
      {"q", p.q, x},
      {"r", p.r, u},
      {"x0", p.x0, {1, d.n}},
      {"u_min", l.u_min, u},
      {"u_max", l.u_max, u},
      {"x_min", l.x_min, x},
      {"x_max", l.x_max, x},
      {"C", l.C, {g.knots, d.rows, d.n}},
      {"D", l.D, {d.steps(), d.rows, d.m}},
      {"g_min", l.g_min, g},
      {"g_max", l.g_max, g},
      {"x_l1", l.x_l1, x},
      {"x_l2", l.x_l2, x},
      {"g_l1", l.g_l1, g},
      {"g_l2", l.g_l2, g},
      {"x", s.x, x},
      {"u", s.u, u},
      {"costate", s.costate, x},
      {"K", s.K, {d.steps(), d.m, d.n}},
      {"u_multipliers", s.u_multipliers, u},
      {"x_multipliers", s.x_multipliers, x},
      {"g_multipliers", s.g_multipliers, g},
      {"results", view<result<T>>(c.results), {1, 1}},
      {"settings", view<const settings<T>>(c.own), {1, 1}},
  });
}

inline void validate_strides(const operand& array, std::size_t batch) {
  const std::string name = array.name;
  const strides steps = in_full(array.given, array.shape);
  strides packed = array.given;
  packed.knot = strides::dense;
  // Two interleaved arrays with different numbers of knots would be given different strides.
  if (batch > 1 && array.given.batch == strides::dense && steps.knot != 0 &&
      steps.knot != in_full(packed, array.shape).knot)
    throw_usage_error(name + " has gaps between its knots, so it needs a stride for the batch too");

  const std::array<std::pair<std::size_t, std::ptrdiff_t>, 4> axes{{{batch, steps.batch},
                                                                    {array.shape.knots, steps.knot},
                                                                    {array.shape.rows, steps.row},
                                                                    {array.shape.columns, steps.column}}};
  double last = 0;
  for (const auto& [extent, stride] : axes) {
    if (extent < 2) continue;
    if (stride == 0 && array.is_output)
      throw_usage_error(name + " is written, so it cannot have a stride of 0");
    if (stride < 0 && array.size != view<char>::unknown_size)
      throw_usage_error(name + " has a negative stride, so give it as a pointer to its entry 0");
    last += static_cast<double>(extent - 1) * static_cast<double>(stride);
  }
  if (last >= static_cast<double>(array.size))
    throw_usage_error(name + " has " + std::to_string(array.size) +
                      " elements, and its strides reach past them");
}

template <class T>
void validate(const call<T>& arguments, const shape& sizes, const residua::detail::lent_workspace& lent) {
  const auto arrays = operands_of(arguments, sizes);
  for (const operand& array : arrays) {
    if (array.data == nullptr) continue;
    const std::size_t entries = array.entries(sizes.batch);
    if (array.shape.rows == 0)
      throw_usage_error(std::string(array.name) + " was given, but the shape has no general rows");
    // Of an array with strides, only the first entry is sure to lie where a dense one's would.
    lent.require_apart(array.name, array.data,
                       (array.is_dense() ? entries : min_of<std::size_t>(entries, 1)) * array.element_bytes);
    if (!array.is_dense()) {
      if (entries > 0) validate_strides(array, sizes.batch);
      continue;
    }
    if (array.size != view<T>::unknown_size && array.size != entries) {
      throw_usage_error(std::string(array.name) + " has " + std::to_string(array.size) +
                        " elements, but its shape is (" + std::to_string(sizes.batch) + ", " +
                        std::to_string(array.shape.knots) + ", " + std::to_string(array.shape.rows) + ", " +
                        std::to_string(array.shape.columns) + ") in members, knots, rows and columns");
    }
    // Arrays with strides may be interleaved on purpose.
    for (const operand& other : arrays) {
      if (array.is_output && &other != &array && other.is_dense() &&
          residua::detail::bytes_overlap(array.data, entries * array.element_bytes, other.data,
                                         other.entries(sizes.batch) * other.element_bytes))
        throw_usage_error(std::string(array.name) + " overlaps " + other.name);
    }
  }
  if (!is_valid(arguments.common))
    throw_usage_error("the tolerance and the regularisation must be finite, and not negative");
  const solution<T>& s = arguments.solution;
  if (arguments.common.warm_start && !arguments.resolves && has_any(arguments.limits) &&
      s.u_multipliers.empty() && s.x_multipliers.empty() && s.g_multipliers.empty())
    throw_usage_error("warm_start reads the multipliers of the solution, but it has none");
}

}  // namespace residua::control::detail
