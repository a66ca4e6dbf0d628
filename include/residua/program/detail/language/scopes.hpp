// What a symbol evaluates to: at the element being worked on, at another element, and in a scalar step.
#pragma once

#include <cstddef>
#include <utility>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/language/memory.hpp>
#include <residua/program/symbols.hpp>
#include <residua/stop/detail/result_padding.hpp>

namespace residua::program::detail {

template <class Memory>
struct gather_scope {
  const Memory& where;
  std::size_t index;

  template <class Symbol>
  [[nodiscard]] RESIDUA_HOST_DEVICE decltype(auto) value_of(Symbol symbol) const {
    static_assert(!has_role<Symbol, role::local>, "a local exists only at the element being worked on");
    if constexpr (is_vector<Symbol>) {
      return residua::detail::load_one(where[symbol].data + index);
    } else {
      return static_cast<const std::remove_reference_t<decltype(where[symbol])>&>(where[symbol]);
    }
  }
};

template <class Memory, class E>
struct gathered {
  const Memory& where;
  const E& source;

  RESIDUA_HOST_DEVICE auto operator[](std::size_t index) const {
    const gather_scope<Memory> scope{where, index};
    return source.evaluate(scope);
  }
};

/// The statements of a pass work on `row`, a copy in registers of one element of each vector.
template <class Memory, class Row, class Totals>
struct element_scope {
  const Memory& where;
  std::size_t index;
  Row& row;
  Totals& totals;

  template <class Symbol>
  [[nodiscard]] RESIDUA_HOST_DEVICE const auto& value_of(Symbol symbol) const {
    if constexpr (is_vector<Symbol> || has_role<Symbol, role::local>) {
      return get<Symbol>(row);
    } else {
      return where[symbol];
    }
  }

  template <class Symbol>
  RESIDUA_HOST_DEVICE void assign(Symbol /*symbol*/, const value_t<Symbol>& value) const {
    static_assert(!has_role<Symbol, role::scalar>, "a map changes a scalar only by a sum");
    get<Symbol>(row) = value;
  }

  template <class E>
  [[nodiscard]] RESIDUA_HOST_DEVICE gathered<Memory, E> anywhere(const E& source) const {
    return {where, source};
  }
};

/// Many threads may run a scalar step, each on its own copy of the state. One of them writes the logs.
template <class Memory>
struct step_scope {
  const Memory& where;
  bool writes_logs;

  template <class Symbol>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto& value_of(Symbol symbol) const {
    static_assert(has_role<Symbol, role::scalar, role::parameter>,
                  "a scalar step or a loop's test uses only scalars");
    if constexpr (has_role<Symbol, role::scalar>) {
      return where[symbol];
    } else {
      return static_cast<const value_t<Symbol>&>(where[symbol]);
    }
  }

  template <class Symbol>
  RESIDUA_HOST_DEVICE void assign(Symbol symbol, const value_t<Symbol>& value) const {
    value_of(symbol) = value;
  }

  template <class Symbol>
  [[nodiscard]] RESIDUA_HOST_DEVICE bool logs(Symbol symbol, std::size_t position) const {
    return writes_logs && position < where[symbol].size;
  }

  template <class Symbol>
  RESIDUA_HOST_DEVICE void log(Symbol symbol, std::size_t position, const value_t<Symbol>& value) const {
    residua::detail::store_one(where[symbol].data + position, value);
    residua::detail::clear_result_padding(where[symbol].data + position);
  }
};

}  // namespace residua::program::detail
