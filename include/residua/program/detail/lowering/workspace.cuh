// The memory that a program owns when its passes are kernels. Copies share it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/program/detail/lowering/choice.hpp>
#include <residua/program/detail/lowering/columns/column_pack.hpp>
#include <residua/program/detail/lowering/columns/columns.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/detail/lowering/thread_work.cuh>
#include <residua/runtime/detail/buffer.hpp>

namespace residua::program::detail {

/// How many columns there are, and the bytes from the memory of one to that of the next.
struct column_layout {
  unsigned count = 1;
  std::size_t scratch_stride = 0;
  std::size_t staging_stride = 0;
  std::size_t partials_stride = 0;

  /// Given the bindings of the first.
  template <class Bindings>
  [[nodiscard]] RESIDUA_HOST_DEVICE Bindings of_column(Bindings fixed, unsigned column) const {
    advance_scratch(fixed.scratch, column * scratch_stride);
    advance_staging(fixed.operators, column * staging_stride);
    return fixed;
  }

 private:
  template <class... Symbols, class... Views>
  static RESIDUA_HOST_DEVICE void advance_staging([[maybe_unused]] record<field<Symbols, Views>...>& views,
                                                  [[maybe_unused]] std::size_t bytes) {
    (advance_view(get<Symbols>(views), bytes), ...);
  }

  template <class View>
  static RESIDUA_HOST_DEVICE void advance_view([[maybe_unused]] View& view,
                                               [[maybe_unused]] std::size_t bytes) {
    if constexpr (cooperative_view<View>) {
      view.workspace += bytes;
    } else if constexpr (is_enqueued_product<View>) {
      if (view.staged != nullptr) advance_bytes(view.staged, bytes);
    }
  }
};

/// With larger totals, a thread's for each of its columns would take shared memory from the cache.
template <class Pass, class Bindings>
concept takes_packs = shares_rows<Pass, Bindings> && sizeof(totals_t<Pass>) <= 16;

/// For the stored operand of a pass whose reads are scattered, or 0. Three columns would gain little.
template <class Pass, class Bindings>
std::size_t bytes_of_packs([[maybe_unused]] const Bindings& fixed, [[maybe_unused]] std::size_t columns) {
  if constexpr (takes_packs<Pass, Bindings>) {
    using matrix = typename Pass::product_type::matrix;
    const auto groups =
        residua::detail::ceil_div<std::size_t>(columns, residua::detail::pack_width<value_t<matrix>>);
    if (columns > 3)
      return groups * get<matrix>(fixed.operators).scattered_length *
             sizeof(residua::detail::stored_pack<value_t<matrix>>);
  }
  return 0;
}

/// For a pass whose operator is enqueued.
template <class Pass, class Operators>
concept heeds_gate = gated_operator<std::remove_cvref_t<decltype(get<typename Pass::product_type::matrix>(
    std::declval<const Operators&>()))>>;

/// An operator that knows no gate runs where its gate is closed, so its product goes to the staging area
/// first.
template <class Pass, class Program, class Operators>
bool is_staged([[maybe_unused]] loop_plan loops) {
  if constexpr (enqueues<Pass, bindings<Program, Operators>>)
    return loops.has_gates() && !heeds_gate<Pass, Operators>;
  return false;
}

template <class Program>
class workspace {
 public:
  workspace() = default;

  /// Allocates on that side, and points `ready` to it. With `on_chip`, the kernel places the scratch itself.
  template <class Operators, class Side>
  workspace(prepared<Program, Operators>& ready, loop_plan loops, std::size_t partial_sums, bool on_chip,
            const Side& side) {
    const std::size_t scratch = on_chip ? 0 : scratch_bytes(ready.fixed.scratch);
    const std::size_t partials = partial_sums * largest_totals(ready.text);
    layout_ = {static_cast<unsigned>(ready.columns), column_stride(scratch), 0, column_stride(partials)};
    control_ = residua::detail::uploaded(
        std::vector<std::byte>(state_bytes() + line + bytes_of_columns(partials, ready.columns)), side);
    const std::size_t all_scratch = bytes_of_columns(scratch, ready.columns);
    // An operator that knows no gate reads its operand even if the pass that writes it was skipped.
    if (stages_any(ready, loops)) {
      scratch_ = residua::detail::uploaded(std::vector<std::byte>(all_scratch), side);
    } else {
      scratch_ = {all_scratch, side};
    }
    if (scratch_.data() != nullptr) place_scratch(ready.fixed.scratch, scratch_.data());
    serve_operators(ready, loops, side);
  }

  /// Points the operators to the staging area, which is replaced if they need a larger one.
  template <class Operators, class Side>
  void serve_operators(prepared<Program, Operators>& ready, loop_plan loops, const Side& side) {
    const std::size_t staged = staging_bytes(ready, loops);
    if (const std::size_t needed = bytes_of_columns(staged, ready.columns); needed > staging_.size())
      staging_ = {needed, side};
    layout_.staging_stride = column_stride(staged);
    std::size_t packed = 0;
    for_each_pass(ready.text, [&]<class Pass>(const Pass& /*stage*/) {
      packed = std::max(packed, bytes_of_packs<Pass>(ready.fixed, ready.columns));
    });
    if (packed > packs_.size()) packs_ = {packed, side};
    for_each_type(operators_t<Program>{}, [&]<class Symbol>(Symbol /*symbol*/) {
      auto& view = get<Symbol>(ready.fixed.operators);
      if constexpr (cooperative_view<decltype(view)>) view.workspace = staging();
    });
  }

  [[nodiscard]] const column_layout& layout() const { return layout_; }
  /// One for each column.
  [[nodiscard]] state<Program>* shared_state() const {
    return reinterpret_cast<state<Program>*>(control_.data());
  }
  [[nodiscard]] barrier_memory barrier_state() const {
    auto* const counters = reinterpret_cast<unsigned*>(control_.data() + state_bytes());
    return {counters, counters + 1, control_.data() + state_bytes() + line};
  }
  /// For use within one pass: the workspace of a cooperative product, or the product of an operator
  /// that knows no gate, until a gated kernel moves it.
  [[nodiscard]] std::byte* staging() const { return staging_.data(); }
  /// Likewise, for the stored packs of an operand.
  [[nodiscard]] std::byte* packs() const { return packs_.data(); }
  [[nodiscard]] std::size_t bytes() const {
    return control_.bytes() + scratch_.bytes() + staging_.bytes() + packs_.bytes();
  }

 private:
  static constexpr std::size_t line =
      128;  // The state, the counter and the partial sums share no cache line.

  [[nodiscard]] std::size_t state_bytes() const {
    return residua::detail::ceil_div<std::size_t>(layout_.count * sizeof(state<Program>), line) * line;
  }

  template <class Operators>
  static bool stages_any(const prepared<Program, Operators>& ready, loop_plan loops) {
    bool any = false;
    for_each_pass(ready.text, [&]<class Pass>(const Pass& /*stage*/) {
      any |= is_staged<Pass, Program, Operators>(loops);
    });
    return any;
  }

  template <class Operators>
  static std::size_t staging_bytes(const prepared<Program, Operators>& ready, loop_plan loops) {
    std::size_t bytes = 0;
    for_each_pass(ready.text, [&]<class Pass>(const Pass& stage) {
      if constexpr (enqueues<Pass, bindings<Program, Operators>>) {
        using matrix = typename Pass::product_type::matrix;
        if (is_staged<Pass, Program, Operators>(loops))
          bytes = std::max(bytes, stage.length * sizeof(value_t<matrix>));
      } else if constexpr (has_cooperative_product<Pass, bindings<Program, Operators>>) {
        bytes = std::max(bytes,
                         get<typename Pass::product_type::matrix>(ready.fixed.operators).workspace_bytes());
      }
    });
    return bytes;
  }

  column_layout layout_;
  residua::detail::buffer<std::byte> control_;
  residua::detail::buffer<std::byte> scratch_;
  residua::detail::buffer<std::byte> staging_;
  residua::detail::buffer<std::byte> packs_;
};

}  // namespace residua::program::detail
