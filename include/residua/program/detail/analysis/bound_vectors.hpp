// The caller's vectors of a compiled program: their checking, and access to them at each launch.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <residua/program/detail/analysis/lengths.hpp>
#include <residua/program/detail/analysis/pass_uses.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua::program::detail {

using residua::detail::borrowed_vector;
using residua::detail::opened_vector;

struct bound_vector {
  std::string_view name;
  role kind;
  std::optional<borrowed_vector> memory{};
  std::optional<std::size_t> length{};  ///< None for a log, and for a vector that no included pass uses.

  void bind(const borrowed_vector& given) {
    if (length && given.size() != *length)
      refuse(in_quotes(name) + " has " + std::to_string(given.size()) + " elements where " +
             std::to_string(*length) + " are needed");
    memory = given;
  }
};

/// The table holds the lengths within one of the `columns`.
inline void infer_lengths(lengths& table, std::span<bound_vector> vectors, std::size_t columns,
                          std::span<const listed_pass> passes, std::span<const listed_operator> operators) {
  for (const bound_vector& vector : vectors) {
    if (!vector.memory || vector.kind == role::log) continue;
    const std::size_t size = vector.memory->size();
    if (size % columns != 0)
      refuse(in_quotes(vector.name) + " has " + std::to_string(size) + " elements, which do not make " +
             std::to_string(columns) + " columns");
    table.require(vector.name, size / columns, "as " + in_quotes(vector.name) + " was bound");
  }
  table.infer(passes, operators);
  for (bound_vector& vector : vectors) {
    vector.length = table.of(vector.name);
    if (vector.length) *vector.length *= columns;
  }
}

/// Refuses a vector that the side cannot use, or that shares memory with one that is written.
template <class Side>
void check_vectors(std::span<const bound_vector> vectors, Side side) {
  for (const bound_vector& vector : vectors) {
    if (!vector.memory) continue;
    const borrowed_vector& memory = *vector.memory;
    if (const auto cause = memory.why_unusable(side)) refuse(in_quotes(vector.name) + " " + *cause);
    if (vector.kind == role::input) continue;
    for (const bound_vector& other : vectors) {
      if (&other != &vector && other.memory && memory.overlaps(*other.memory))
        refuse(in_quotes(vector.name) + " is written, and shares memory with " + in_quotes(other.name));
    }
  }
}

template <class Side>
void open_vectors(std::span<const bound_vector> vectors, Side side, std::span<opened_vector<Side>> opened) {
  using residua::detail::intent;
  for (const bound_vector& vector : vectors) {
    if (vector.length && !vector.memory) refuse(in_quotes(vector.name) + " is not bound");
  }
  check_vectors(vectors, side);
  const auto intent_of = [](role kind) {
    if (kind == role::input) return intent::read;
    return kind == role::output ? intent::overwrite : intent::modify;
  };
  // Outputs come last, so that a refused input leaves them as they were.
  for (const intent purpose : {intent::read, intent::modify, intent::overwrite}) {
    for (std::size_t k = 0; k < vectors.size(); ++k) {
      const auto& [name, kind, memory, length] = vectors[k];
      if (!memory || intent_of(kind) != purpose || (kind != role::log && !length)) continue;
      try {
        opened[k] = memory->open(side, purpose);
      } catch (const usage_error& refusal) {
        refuse(in_quotes(name) + ": " + refusal.what());
      }
    }
  }
}

}  // namespace residua::program::detail
