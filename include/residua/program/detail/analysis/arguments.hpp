// What the caller has bound to a program's vectors and parameters, and its checking at each launch.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <residua/program/detail/analysis/bound_vectors.hpp>
#include <residua/program/detail/language/memory.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>
#include <residua/vector/detail/operands.hpp>

namespace residua::program::detail {

template <class Symbol, class V>
concept suits =
    (external<Symbol> && residua::detail::operand_of<V, value_t<Symbol>> &&
     residua::detail::outlives_call<V> && (has_role<Symbol, role::input> || residua::detail::writable<V>)) ||
    (has_role<Symbol, role::parameter> && std::is_convertible_v<V, value_t<Symbol>>) ||
    (has_role<Symbol, role::linear_operator> &&
     std::is_same_v<residua::detail::operator_value_t<std::remove_cvref_t<V>>, value_t<Symbol>>);

template <class Argument>
struct argument_parts;
template <class Symbol, class V>
struct argument_parts<argument<Symbol, V>> {
  using symbol = Symbol;
  using value = V;
};

template <class Argument>
using symbol_of = typename argument_parts<Argument>::symbol;

/// `symbol = value`, for a symbol of this program and a value of its type.
template <class Argument, class Program>
concept argument_of = symbols_t<Program>::template has<symbol_of<Argument>> &&
                      suits<symbol_of<Argument>, typename argument_parts<Argument>::value>;

/// Operators change only by `rebind`.
template <class Argument, class Program>
concept launch_argument_of =
    argument_of<Argument, Program> && !has_role<symbol_of<Argument>, role::linear_operator>;

template <class Wanted, class... Arguments>
inline constexpr bool all_given = false;
template <class... Wanted, class... Arguments>
inline constexpr bool all_given<type_set<Wanted...>, Arguments...> =
    (type_set<symbol_of<Arguments>...>::template has<Wanted> && ...);

template <class Program, class... Arguments>
concept compiles_with = stage<Program> && (argument_of<Arguments, Program> && ...) &&
                        all_given<operators_t<Program>, Arguments...>;

template <class Symbol, class First, class... Rest>
const auto& value_for(const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (std::is_same_v<symbol_of<First>, Symbol>) {
    return first.value;
  } else {
    return value_for<Symbol>(rest...);
  }
}

/// Copies of the operators among the arguments.
template <class... Symbols, class... Arguments>
auto collect_operators(type_set<Symbols...> /*wanted*/, [[maybe_unused]] const Arguments&... given) {
  return record<field<Symbols, std::remove_cvref_t<decltype(value_for<Symbols>(given...))>>...>{
      {value_for<Symbols>(given...)}...};
}

/// The first state of a launch, and the guards that are held until it is enqueued.
template <class Program, class Side>
struct opened_arguments {
  state<Program> initial;
  std::array<opened_vector<Side>, externals_t<Program>::size> vectors;
};

template <class Program>
class arguments {
 public:
  explicit arguments(std::size_t columns = 1) : columns_(columns) {}

  template <class Symbol, class V>
  void bind([[maybe_unused]] const argument<Symbol, V>& given) {
    if constexpr (external<Symbol>) {
      vectors_[externals_t<Program>::template position<Symbol>()].bind(borrowed_vector(given.value));
    } else if constexpr (has_role<Symbol, role::parameter>) {
      get<Symbol>(initial_.values) = stored_t<Symbol>(converted<value_t<Symbol>>(given.value));
      unset_[parameters_t<Program>::template position<Symbol>()] = {};
    }
  }

  /// How many each vector holds; see `in_columns`.
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::span<bound_vector> vectors() { return vectors_; }
  [[nodiscard]] std::span<const bound_vector> vectors() const { return vectors_; }

  template <class Side>
  [[nodiscard]] opened_arguments<Program, Side> open(Side side) const {
    for (const std::string_view name : unset_) {
      if (!name.empty()) refuse("the parameter " + in_quotes(name) + " has no value");
    }
    opened_arguments<Program, Side> opened{initial_, {}};
    open_vectors<Side>(vectors_, side, opened.vectors);
    point(opened, externals_t<Program>{});
    return opened;
  }

 private:
  template <class Side, class... Symbols>
  static void point([[maybe_unused]] opened_arguments<Program, Side>& opened,
                    type_set<Symbols...> /*vectors*/) {
    [[maybe_unused]] const opened_vector<Side>* next = opened.vectors.data();
    ((get<Symbols>(opened.initial.values) = {reinterpret_cast<value_t<Symbols>*>(next->memory), next->size},
      ++next),
     ...);
  }

  template <class... Symbols>
  static auto unbound(type_set<Symbols...> /*vectors*/) {
    return std::array<bound_vector, sizeof...(Symbols)>{bound_vector{Symbols::name, Symbols::kind}...};
  }
  template <class... Symbols>
  static auto names(type_set<Symbols...> /*parameters*/) {
    return std::array<std::string_view, sizeof...(Symbols)>{Symbols::name...};
  }

  std::size_t columns_;
  state<Program> initial_{};
  std::array<bound_vector, externals_t<Program>::size> vectors_ = unbound(externals_t<Program>{});
  std::array<std::string_view, parameters_t<Program>::size> unset_ = names(parameters_t<Program>{});
};

}  // namespace residua::program::detail
