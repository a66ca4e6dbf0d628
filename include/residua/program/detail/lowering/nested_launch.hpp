// A compiled program as the product y = A x of another.
//
// The outer program opens its operators before it records or launches, and a product that is made meanwhile
// uses what was opened then. Opening again would take guards within the outer program's own capture, after
// which a dual vector could no longer be changed on the host.
#pragma once

#include <cstddef>
#include <cuda/stream_ref>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <residua/program/detail/analysis/arguments.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/runtime/detail/buffer.hpp>

namespace residua::program::detail {

/// Whoever may hold the locks of several programs takes this one first, so their order cannot matter. It is
/// held while work is enqueued, not while it runs.
[[nodiscard]] inline std::unique_lock<std::recursive_mutex> nesting_turn(bool needed = true) {
  static std::recursive_mutex turns;
  return needed ? std::unique_lock(turns) : std::unique_lock(turns, std::defer_lock);
}

template <class Outputs>
struct only_value {
  using type = void;
};
template <class Output>
struct only_value<type_set<Output>> {
  using type = value_t<Output>;
};

/// The element type of a program's only output, or void.
template <class Program>
using output_value_t = typename only_value<with_role<symbols_t<Program>, role::output>>::type;

template <class T, class Inputs>
inline constexpr bool has_vector_of = false;
template <class T, class... Inputs>
inline constexpr bool has_vector_of<T, type_set<Inputs...>> = (std::is_same_v<T, value_t<Inputs>> || ...);

/// An `inout` would carry values from one product to the next.
template <class Program>
concept is_product = with_role<symbols_t<Program>, role::inout>::size == 0 &&
                     has_vector_of<output_value_t<Program>, with_role<symbols_t<Program>, role::input>>;

/// The positions of x and y among a program's vectors.
struct product_ends {
  std::size_t x;
  std::size_t y;
};

/// y is the output. x is the only input of its type, or else the only one that is not bound.
template <class Program>
product_ends ends_of(const arguments<Program>& bound) {
  const std::span<const bound_vector> vectors = bound.vectors();
  product_ends ends{};
  std::size_t position = 0;
  std::size_t inputs = 0;
  std::size_t unbound = 0;
  for_each_type(externals_t<Program>{}, [&]<class Symbol>(Symbol /*vector*/) {
    if (Symbol::kind == role::output) ends.y = position;
    if (Symbol::kind == role::input && std::is_same_v<value_t<Symbol>, output_value_t<Program>>) {
      if (unbound == 0) ends.x = position;
      ++inputs;
      if (!vectors[position].memory) ++unbound;
    }
    ++position;
  });
  if (inputs > 1 && unbound != 1)
    refuse("to be an operator, it must have all its inputs bound but the one that it is applied to");
  return ends;
}

template <class Program>
class nested_launch {
 public:
  /// Opens all but x and y, for the products that are made while the result lives.
  template <class Side>
  [[nodiscard]] std::shared_ptr<const void> open(const executor<Program>& plan, arguments<Program> bound,
                                                 product_ends ends, Side side) {
    for (const std::size_t position : {ends.x, ends.y}) {
      bound.vectors()[position].memory.reset();
      bound.vectors()[position].length.reset();
    }
    auto held = open_all(plan, bound, side);
    const std::scoped_lock lock(opened_mutex);
    opened_ = std::shared_ptr<const state<Program>>(held, &held->vectors.initial);
    return held;
  }

  template <class Side>
  void apply(executor<Program>& plan, arguments<Program> bound, product_ends ends, const borrowed_vector& x,
             const borrowed_vector& y, Side side) const {
    bound.vectors()[ends.x].bind(x);
    bound.vectors()[ends.y].bind(y);
    if (const auto opened = still_open()) {
      const auto from = x.open(side, residua::detail::intent::read);
      const auto to = y.open(side, residua::detail::intent::modify);
      state<Program> initial = *opened;
      point(initial, ends.x, from);
      point(initial, ends.y, to);
      plan.run_nested(initial, residua::detail::stream_of(side));
    } else {
      const auto held = open_all(plan, bound, side);
      plan.run_nested(held->vectors.initial, residua::detail::stream_of(side));
    }
  }

 private:
  template <class Side>
  struct guards {
    std::shared_ptr<const void> operators;
    opened_arguments<Program, Side> vectors;
  };

  /// A product writes no logs.
  template <class Side>
  static std::shared_ptr<guards<Side>> open_all(const executor<Program>& plan, arguments<Program>& bound,
                                                Side side) {
    residua::detail::require_side("the compiled program", plan.stream() ? backend::gpu : backend::cpu, side);
    if (Program::repeats && plan.summary().form == lowering::gated)
      refuse("the gated lowering may cut a loop short unnoticed, so it cannot be an operator");
    for (bound_vector& vector : bound.vectors()) {
      if (vector.kind == role::log) vector.memory.reset();
    }
    return std::make_shared<guards<Side>>(
        guards<Side>{plan.hold_operators(residua::detail::stream_of(side)), bound.open(side)});
  }

  [[nodiscard]] std::shared_ptr<const state<Program>> still_open() const {
    const std::scoped_lock lock(opened_mutex);
    return opened_.lock();
  }

  template <class Side>
  static void point(state<Program>& initial, std::size_t position, const opened_vector<Side>& vector) {
    std::size_t next = 0;
    for_each_type(externals_t<Program>{}, [&]<class Symbol>(Symbol /*vector*/) {
      if (next++ == position)
        get<Symbol>(initial.values) = {vector.template as<value_t<Symbol>>().data(), vector.size};
    });
  }

  static inline std::mutex opened_mutex;  // On the host, threads open a shared program at the same time.
  std::weak_ptr<const state<Program>> opened_;
};

}  // namespace residua::program::detail
