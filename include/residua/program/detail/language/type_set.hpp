// Sets of types, and the aggregates built from them. The standard tuples cannot be used in device code, and
// those of libcu++ would double the time that a program takes to compile.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <residua/core/annotations.hpp>

namespace residua::program::detail {

/// Distinct types, in the order of their first appearance.
template <class... T>
struct type_set {
  static constexpr std::size_t size = sizeof...(T);
  template <class U>
  static constexpr bool has = (std::is_same_v<T, U> || ...);

  template <class U>
  static constexpr std::size_t position() {
    std::size_t before = 0;
    static_cast<void>(((std::is_same_v<T, U> || (++before, false)) || ...));
    return before;
  }
};

template <class Set, class... Others>
struct united {
  using type = Set;
};
template <class Set, class... Others>
struct united<Set, type_set<>, Others...> : united<Set, Others...> {};
template <class... T, class U, class... More, class... Others>
struct united<type_set<T...>, type_set<U, More...>, Others...>
    : united<std::conditional_t<type_set<T...>::template has<U>, type_set<T...>, type_set<T..., U>>,
             type_set<More...>, Others...> {};

template <class... Sets>
using union_of = typename united<type_set<>, Sets...>::type;

template <bool Keep, class T>
using set_if = std::conditional_t<Keep, type_set<T>, type_set<>>;

/// Calls `visit(T{})` for each type, on the host.
template <class... T, class Visit>
void for_each_type(type_set<T...> /*types*/, [[maybe_unused]] Visit visit) {
  (visit(T{}), ...);
}

template <class Key, class Value>
struct field {
  Value value;
};

/// Values found by a key, which is a type.
template <class... Fields>
struct record : Fields... {};  // NOLINT(misc-multiple-inheritance): the bases are plain data.

template <class Key, class Value>
RESIDUA_HOST_DEVICE Value& get(field<Key, Value>& found) {
  return found.value;
}
template <class Key, class Value>
RESIDUA_HOST_DEVICE const Value& get(const field<Key, Value>& found) {
  return found.value;
}

template <template <class> class ValueOf, class... Keys>
constexpr auto record_for(type_set<Keys...>) -> record<field<Keys, ValueOf<Keys>>...>;

/// A record with a `ValueOf<Key>` for each key.
template <template <class> class ValueOf, class Keys>
using record_of = decltype(record_for<ValueOf>(Keys{}));

/// Values in order.
template <class... T>
struct chain {
  static constexpr bool empty = true;
  static constexpr std::size_t size = 0;
};
template <class First, class... Rest>
struct chain<First, Rest...> {
  static constexpr bool empty = false;
  static constexpr std::size_t size = 1 + sizeof...(Rest);
  First first;
  chain<Rest...> rest;
};

constexpr chain<> make_chain() { return {}; }
template <class First, class... Rest>
constexpr chain<First, Rest...> make_chain(const First& first, const Rest&... rest) {
  return {first, make_chain(rest...)};
}

template <class... T>
constexpr chain<T...> operator+(chain<> /*none*/, const chain<T...>& back) {
  return back;
}
template <class First, class... Rest, class... T>
constexpr chain<First, Rest..., T...> operator+(const chain<First, Rest...>& front, const chain<T...>& back) {
  return {front.first, front.rest + back};
}

/// Calls `visit(value)` for each value, on the host.
template <class Chain, class Visit>
void for_each_link([[maybe_unused]] Chain& values, [[maybe_unused]] Visit visit) {
  if constexpr (!Chain::empty) {
    visit(values.first);
    for_each_link(values.rest, visit);
  }
}

}  // namespace residua::program::detail
