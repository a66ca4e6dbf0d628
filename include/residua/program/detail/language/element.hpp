// The meaning of a pass at one element and at its end, and of a program as a whole. Every lowering uses it.
#pragma once

#include <cstddef>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/language/common_tail.hpp>
#include <residua/program/detail/language/memory.hpp>
#include <residua/program/detail/language/scopes.hpp>
#include <residua/program/stages.hpp>

namespace residua::program::detail {

template <class Pass, access... How>
using touched_t = used_t<typename Pass::element_uses, How...>;

template <class Pass>
using row_t = record_of<value_t, with_role<touched_t<Pass, access::read, access::write>, role::input,
                                           role::inout, role::output, role::scratch, role::local>>;

template <class Pass>
using totals_t = record_of<total_t, touched_t<Pass, access::sum>>;

template <class Pass>
inline constexpr bool has_sums = touched_t<Pass, access::sum>::size > 0;

template <class... Symbols, class... Totals>
RESIDUA_HOST_DEVICE record<field<Symbols, Totals>...> operator+(
    [[maybe_unused]] const record<field<Symbols, Totals>...>& a,
    [[maybe_unused]] const record<field<Symbols, Totals>...>& b) {
  return {{get<Symbols>(a) + get<Symbols>(b)}...};
}

/// The kernel view of the operator of a pass, or void.
template <class Pass, class Bindings>
struct view_of_pass {
  using type = void;
};
template <class Pass, class Bindings>
  requires Pass::has_product
struct view_of_pass<Pass, Bindings> {
  using type = std::remove_cvref_t<decltype(get<typename Pass::product_type::matrix>(
      std::declval<Bindings>().operators))>;
};

template <class Pass, class Bindings>
concept enqueues = is_enqueued_product<typename view_of_pass<Pass, Bindings>::type>;

template <class Row, class Memory, class... Symbols>
RESIDUA_HOST_DEVICE void load_row([[maybe_unused]] Row& row, [[maybe_unused]] const Memory& where,
                                  [[maybe_unused]] std::size_t i, type_set<Symbols...> /*vectors*/) {
  ((get<Symbols>(row) = residua::detail::load_one(where[Symbols{}].data + i)), ...);
}

template <class Row, class Memory, class... Symbols>
RESIDUA_HOST_DEVICE void store_row([[maybe_unused]] const Row& row, [[maybe_unused]] const Memory& where,
                                   [[maybe_unused]] std::size_t i, type_set<Symbols...> /*vectors*/) {
  (residua::detail::store_one(where[Symbols{}].data + i, get<Symbols>(row)), ...);
}

/// Computing an element is kept apart from storing it, so that the loads of several can be in flight at once.
template <class Pass, class Bindings, class State>
class element_work {
  using body = typename Pass::body_uses;

 public:
  using row = row_t<Pass>;

  RESIDUA_HOST_DEVICE element_work(const Pass& stage, const memory<Bindings, State>& where,
                                   totals_t<Pass>& totals)
      : stage_(stage), where_(where), totals_(totals) {}

  /// The operand of the product, at any index.
  [[nodiscard]] RESIDUA_HOST_DEVICE auto operand() const {
    return gathered<memory<Bindings, State>, decltype(stage_.product.operand)>{where_,
                                                                               stage_.product.operand};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE auto& matrix() const {
    return where_[typename Pass::product_type::matrix{}];
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE row compute(std::size_t i) const {
    if constexpr (enqueues<Pass, Bindings>) {
      const auto* products =
          matrix().staged ? matrix().staged : where_[typename Pass::product_type::result{}].data;
      return compute(i, residua::detail::load_one(products + i));
    } else if constexpr (Pass::has_product) {
      return compute(i, matrix().row(i, operand()));
    } else {
      return compute(i, no_product{});
    }
  }

  /// For a row whose product is known.
  template <class Product>
  [[nodiscard]] RESIDUA_HOST_DEVICE row compute(std::size_t i,
                                                [[maybe_unused]] const Product& product) const {
    row values{};
    load_row(values, where_, i, vectors_in<used_t<body, access::read>>{});  // Unneeded loads are dead code.
    if constexpr (Pass::has_product) {
      using result = typename Pass::product_type::result;
      get<result>(values) = converted<value_t<result>>(product);
    }
    const element_scope<memory<Bindings, State>, row, totals_t<Pass>> scope{where_, i, values, totals_};
    evaluate_all(stage_.body, scope);
    return values;
  }

  RESIDUA_HOST_DEVICE void store(std::size_t i, const row& values) const {
    if constexpr (enqueues<Pass, Bindings>) {
      store_row(values, where_, i, vectors_in<used_t<body, access::write>>{});
      if (matrix().staged) store_row(values, where_, i, type_set<typename Pass::product_type::result>{});
    } else {
      store_row(values, where_, i, vectors_in<touched_t<Pass, access::write>>{});
    }
  }

 private:
  const Pass& stage_;
  const memory<Bindings, State>& where_;
  totals_t<Pass>& totals_;
};

/// CUDA 12.4 fails to deduce the arguments from the constructor.
template <class Pass, class Bindings, class State, class Totals>
element_work(const Pass&, const memory<Bindings, State>&, Totals&) -> element_work<Pass, Bindings, State>;

/// Gives the scalars their sums, and runs the scalar step.
template <class Pass, class Scope, class... Symbols, class... Totals>
RESIDUA_HOST_DEVICE void finish_pass(const Pass& stage, const Scope& scope,
                                     [[maybe_unused]] const record<field<Symbols, Totals>...>& totals) {
  ((scope.value_of(Symbols{}) = converted<value_t<Symbols>>(get<Symbols>(totals))), ...);
  evaluate_all(stage.after, scope);
}

/// Runs a program on a machine that can branch. `run_pass(pass)` does the elements, and returns their totals.
RESIDUA_CALLS_EITHER_SIDE
template <class Part, class Scope, class RunPass>
RESIDUA_HOST_DEVICE void interpret([[maybe_unused]] const Part& part, [[maybe_unused]] const Scope& scope,
                                   [[maybe_unused]] RunPass& run_pass) {
  if constexpr (is_pass<Part>) {
    finish_pass(part, scope, run_pass(part));
  } else if constexpr (is_list<Part>) {
    interpret(part.stages, scope, run_pass);
  } else if constexpr (is_optional<Part>) {
    part.included ? interpret(part.body, scope, run_pass) : interpret(part.others, scope, run_pass);
  } else if constexpr (is_loop<Part>) {
    for (bool again = part.test.proceeds(scope, true); again; again = part.test.proceeds(scope, false))
      interpret(part.body, scope, run_pass);
  } else if constexpr (starts_with_common_tail<Part>) {
    interpret_joined(part.first, part.rest.first, scope, run_pass);
    interpret(part.rest.rest, scope, run_pass);
  } else if constexpr (!Part::empty) {
    interpret(part.first, scope, run_pass);
    interpret(part.rest, scope, run_pass);
  }
}

}  // namespace residua::program::detail
