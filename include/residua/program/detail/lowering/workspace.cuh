// The memory that a program owns when its passes are kernels. Copies share it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <vector>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/program/detail/lowering/choice.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/detail/lowering/thread_work.cuh>
#include <residua/runtime/detail/buffer.hpp>

namespace residua::program::detail {

template <class Program>
class workspace {
 public:
  workspace() = default;

  /// Allocates on that side, and points `ready` to it. With `on_chip`, the kernel places the scratch itself.
  template <class Operators, class Side>
  workspace(prepared<Program, Operators>& ready, loop_plan loops, std::size_t partial_sums, bool on_chip,
            const Side& side)
      : control_(residua::detail::uploaded(
            std::vector<std::byte>(state_bytes + line + partial_sums * largest_totals(ready.text)), side)),
        scratch_(on_chip ? 0 : scratch_bytes(ready.fixed.scratch), side) {
    if (scratch_.data() != nullptr) place_scratch(ready.fixed.scratch, scratch_.data());
    serve_operators(ready, loops, side);
  }

  /// Points the operators to the staging area, which is replaced if they need a larger one.
  template <class Operators, class Side>
  void serve_operators(prepared<Program, Operators>& ready, loop_plan loops, const Side& side) {
    if (const std::size_t needed = staging_bytes(ready, loops); needed > staging_.size())
      staging_ = {needed, side};
    for_each_type(operators_t<Program>{}, [&]<class Symbol>(Symbol /*symbol*/) {
      auto& view = get<Symbol>(ready.fixed.operators);
      if constexpr (cooperative_view<decltype(view)>) view.workspace = staging();
    });
  }

  [[nodiscard]] state<Program>* shared_state() const {
    return reinterpret_cast<state<Program>*>(control_.data());
  }
  [[nodiscard]] barrier_memory barrier_state() const {
    auto* const counters = reinterpret_cast<unsigned*>(control_.data() + state_bytes);
    return {counters, counters + 1, control_.data() + state_bytes + line};
  }
  /// For use within one pass: the workspace of a cooperative product, or the product of an operator
  /// that knows no gate, until a gated kernel moves it.
  [[nodiscard]] std::byte* staging() const { return staging_.data(); }
  [[nodiscard]] std::size_t bytes() const { return control_.bytes() + scratch_.bytes() + staging_.bytes(); }

 private:
  static constexpr std::size_t line =
      128;  // The state, the counter and the partial sums share no cache line.
  static constexpr std::size_t state_bytes =
      residua::detail::ceil_div<std::size_t>(sizeof(state<Program>), line) * line;

  template <class Operators>
  static std::size_t staging_bytes(const prepared<Program, Operators>& ready, loop_plan loops) {
    std::size_t bytes = 0;
    for_each_pass(ready.text, [&]<class Pass>(const Pass& stage) {
      if constexpr (enqueues<Pass, bindings<Program, Operators>>) {
        using matrix = typename Pass::product_type::matrix;
        if (loops.has_gates() && !gated_operator<std::remove_cvref_t<decltype(get<matrix>(ready.operators))>>)
          bytes = std::max(bytes, stage.length * sizeof(value_t<matrix>));
      } else if constexpr (has_cooperative_product<Pass, bindings<Program, Operators>>) {
        bytes = std::max(bytes,
                         get<typename Pass::product_type::matrix>(ready.fixed.operators).workspace_bytes());
      }
    });
    return bytes;
  }

  residua::detail::buffer<std::byte> control_;
  residua::detail::buffer<std::byte> scratch_;
  residua::detail::buffer<std::byte> staging_;
};

}  // namespace residua::program::detail
