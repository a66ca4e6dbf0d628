// A program that is ready to launch, and the outcome of a launch.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/program/detail/analysis/arguments.hpp>
#include <residua/program/detail/lowering/columns/host_columns.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/detail/lowering/host_executor.hpp>
#include <residua/program/detail/lowering/nested_launch.hpp>
#include <residua/program/target.hpp>
#include <residua/runtime/detail/device_header.hpp>

namespace residua {
namespace program {

/// The scalars that one launch ends with. They stay on the device until they are asked for, and the next
/// launch of the same program overwrites them there.
template <class Program>
class outcome {
 public:
  /// Waits for the program's stream. Throws `usage_error` during a capture, and if what the device holds is
  /// not from this launch. For a captured launch, each call reads the latest replay. Several columns need
  /// `get_columns`.
  template <class Symbol>
    requires(detail::scalars_t<Program>::template has<Symbol>)
  [[nodiscard]] detail::value_t<Symbol> get(Symbol /*scalar*/) {
    if (columns_ > 1)
      detail::refuse("it has " + std::to_string(columns_) + " columns, each with its own scalars");
    return detail::get<Symbol>(final_states().front().values);
  }

  /// As `get`, for each column of a program that was compiled `in_columns`.
  template <class Symbol>
    requires(detail::scalars_t<Program>::template has<Symbol>)
  [[nodiscard]] std::vector<detail::value_t<Symbol>> get_columns(Symbol /*scalar*/) {
    std::vector<detail::value_t<Symbol>> values;
    for (const detail::state<Program>& found : final_states())
      values.push_back(detail::get<Symbol>(found.values));
    return values;
  }

  /// Whether the gated lowering ran out of capacity, and ended a loop as its bound would have. Waits too.
  [[nodiscard]] bool cut_short() {
    return std::ranges::any_of(final_states(), &detail::state<Program>::cut_short);
  }

  /// Whether no other launch has run since, so that logs still hold this one's values. Waits too.
  [[nodiscard]] bool is_latest() const { return source_->fetch().front().launch == number_; }

  /// Where the program's launches are enqueued. None for the host.
  [[nodiscard]] std::optional<cuda::stream_ref> stream() const { return source_->stream(); }

 private:
  template <class>
  friend class compiled;

  outcome(std::shared_ptr<detail::executor<Program>> source, const detail::arguments<Program>& given,
          std::uint64_t number)
      : source_(std::move(source)),
        number_(number),
        columns_(given.columns()),
        known_(source_->launch(given, number)) {
    const auto stream = source_->stream();
    replayed_ = stream && cuda_memory::is_capturing(*stream);
  }

  std::span<const detail::state<Program>> final_states() {
    if (known_) return {&*known_, 1};
    if (!replayed_ && !fetched_.empty()) return fetched_;
    std::vector<detail::state<Program>> found = source_->fetch();
    if (found.front().launch != number_) {
      detail::refuse(replayed_ ? "this captured launch has not been replayed, or another has run since"
                               : "a later launch has overwritten the scalars of this one");
    }
    fetched_ = std::move(found);
    return fetched_;
  }

  std::shared_ptr<detail::executor<Program>> source_;
  std::uint64_t number_;
  std::size_t columns_;
  std::optional<detail::state<Program>> known_;  // From a launch that ended before it returned.
  std::vector<detail::state<Program>> fetched_;
  bool replayed_ = false;
};

/// Owns a program's scratch, its scalars and its graph. It must outlive the graphs that it is captured in,
/// and one thread may use it at a time. Copies share all of that and the stream, but not what `bind` gives
/// them later. Destroying the last waits for the device.
///
/// One with a single `output`, an `input` of the same type and no `inout` is also an enqueued operator.
///
/// As an operator, it runs on the stream of the outer program, which keeps a copy of it with the vectors and
/// parameters that were bound then. Programs that hold copies of one take turns, whatever their threads and
/// streams, but the caller must order the replays of graphs that captured them. Its nodes go into the outer
/// program's graph, conditional ones included. One with a `loop` cannot be gated, as nobody would see that it
/// was cut short.
template <class Program>
class compiled {
  // There is no span of void.
  using product_value =
      std::conditional_t<detail::is_product<Program>, detail::output_value_t<Program>, std::byte>;

 public:
  /// The element type of its only output, or void.
  using value_type = detail::output_value_t<Program>;

  /// Internal: `compile` makes one.
  compiled(std::shared_ptr<detail::executor<Program>> lowered, detail::arguments<Program> bound)
      : executor_(std::move(lowered)), bound_(std::move(bound)) {}
  compiled(const compiled&) = default;
  compiled& operator=(const compiled&) = default;
  /// A program that was moved from throws `usage_error` when it is used.
  compiled(compiled&&) noexcept = default;
  compiled& operator=(compiled&&) noexcept = default;
  ~compiled() = default;

  /// Gives vectors other memory of the same length, and parameters other values, for all later launches.
  template <detail::launch_argument_of<Program>... Arguments>
  void bind(const Arguments&... given) {
    bound_ = with(given...);
  }

  /// Takes what `compile` does, with operators of the same types and sizes, and keeps the workspace and the
  /// lowering. Waits for earlier launches. Graphs that have captured one must not be replayed afterwards.
  /// Throws `usage_error`, and changes nothing, for other operators or while a copy exists.
  template <class... Arguments>
    requires detail::compiles_with<Program, Arguments...>
  void rebind(const Arguments&... given) {
    if (copies_.use_count() > 1) detail::refuse("a copy of it shares its operators, so those cannot change");
    detail::arguments<Program> changed = with(given...);
    require_plan().rebind(detail::collect_operators(detail::operators_t<Program>{}, given...));
    bound_ = std::move(changed);
  }

  /// Runs the program: on a named stream it only enqueues, and may be captured. The arguments count for this
  /// launch alone. Throws `usage_error`, naming the operand, before any work.
  ///
  /// It waits only for what a dual vector needs to become current on the device, and during a capture that
  /// must be so already. A bound dual vector is followed through moves and swaps. These are refused:
  ///
  /// - An unbound vector or parameter, lengths that disagree, and a dual vector that was resized or
  ///   destroyed.
  /// - A written vector that overlaps another.
  /// - On the device, a host pointer and, outside a capture, memory freed by `cudaFree`. Memory that a pool
  ///   has taken back, or that was allocated again, goes unnoticed.
  template <detail::launch_argument_of<Program>... Arguments>
  outcome<Program> launch(const Arguments&... given) {
    const std::uint64_t number = require_plan().next_launch_number();
    return {executor_, with(given...), number};
  }

  /// The lengths of the y and the x of `apply`.
  [[nodiscard]] std::size_t rows() const
    requires detail::is_product<Program>
  {
    return bound_.vectors()[detail::ends_of(bound_).y].length.value_or(0);
  }
  [[nodiscard]] std::size_t columns() const
    requires detail::is_product<Program>
  {
    return bound_.vectors()[detail::ends_of(bound_).x].length.value_or(0);
  }

  /// A launch on `side` whose output is y, and which writes no logs. x is the only input of its type, or else
  /// the only one that is not bound. Throws `usage_error` for the other side, and for gated loops.
  template <class Side>
    requires detail::is_product<Program>
  void apply(const residua::detail::operand_ref<const product_value>& x,
             const residua::detail::operand_ref<product_value>& y, const Side& side) const {
    apply_between(detail::ends_of(bound_), x, y, side);
  }

  /// Internal, like the next two: see <residua/program/operator.hpp>.
  template <class Side>
    requires detail::is_product<Program>
  [[nodiscard]] std::shared_ptr<const void> open(Side side) const {
    return open_between(detail::ends_of(bound_), side);
  }
  template <class Side>
  [[nodiscard]] std::shared_ptr<const void> open_between(detail::product_ends ends, Side side) const {
    return nested_.open(require_plan(), bound_, ends, residua::detail::side_of(side));
  }
  template <class Side>
  void apply_between(detail::product_ends ends, const detail::borrowed_vector& x,
                     const detail::borrowed_vector& y, const Side& side) const {
    const residua::detail::call_side call(side);
    nested_.apply(require_plan(), bound_, ends, x, y, residua::detail::side_of(side));
  }

  /// Later launches go to `stream`, and outside a capture they are ordered after the earlier ones. Throws
  /// `usage_error` while a copy exists, whose launches would move too.
  void use_stream(optional_stream stream) {
    if (copies_.use_count() > 1) detail::refuse("a copy of it shares its stream, so that cannot change");
    require_plan().use_stream(stream);
  }

  /// Where launches are enqueued. None for the host.
  [[nodiscard]] std::optional<cuda::stream_ref> stream() const { return require_plan().stream(); }

  /// The count of `in_columns`, or 1.
  [[nodiscard]] std::size_t column_count() const { return bound_.columns(); }

  /// The lowering in use, which is never `automatic`.
  [[nodiscard]] lowering chosen_lowering() const { return require_plan().summary().form; }

  /// The lowering and the reason for it, what the operators say of themselves, and every kernel's shape.
  [[nodiscard]] std::string explain() const { return require_plan().summary().explanation; }

  /// The memory that compiling allocated, on the side where the program runs.
  [[nodiscard]] std::size_t workspace_bytes() const { return require_plan().summary().workspace_bytes; }

  /// The passes that the gated lowering can make of a loop, and UINT32_MAX for the other lowerings.
  [[nodiscard]] std::uint32_t capacity() const { return require_plan().summary().capacity; }

  /// For inspection: the graph that a launch replays, and the body of each of its WHILE nodes.
  [[nodiscard]] std::vector<cudaGraph_t> graphs() const { return require_plan().summary().graphs; }

 private:
  template <class... Arguments>
  [[nodiscard]] detail::arguments<Program> with(const Arguments&... given) const {
    detail::arguments<Program> changed = bound_;
    (changed.bind(given), ...);
    return changed;
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): it is also called for its check alone.
  detail::executor<Program>& require_plan() const {
    if (!executor_) detail::refuse("it was moved from");
    return *executor_;
  }

  std::shared_ptr<detail::executor<Program>> executor_;
  std::shared_ptr<const void> copies_ = std::make_shared<char>();  // Outcomes hold the executor too.
  detail::arguments<Program> bound_;
  mutable detail::nested_launch<Program> nested_;
};

}  // namespace program

/// Compiles a program for the CPU. Each argument is `symbol = value`: an operator, which is copied; memory,
/// which stays the caller's; or a parameter's value. The last two may also wait for `bind` or `launch`.
/// Throws `usage_error`, naming the operand, where lengths disagree or a pass would read what it must not. A
/// product must not read its own output, and no pass may read scratch that nothing has written. A write
/// within a `when` or a loop counts even if it is skipped.
template <class Program, class... Arguments>
  requires program::detail::compiles_with<Program, Arguments...>
program::compiled<Program> compile(const Program& text, on_host target, const Arguments&... given) {
  program::detail::arguments<Program> bound;
  auto ready = program::detail::prepare(text, host, bound, given...);
  using lowered = program::detail::host_executor<Program, decltype(ready.operators)>;
  return {std::make_shared<lowered>(std::move(ready), target), bound};
}

/// The same for several columns.
template <class Program, class... Arguments>
  requires program::detail::compiles_with<Program, Arguments...>
program::compiled<Program> compile(const Program& text, const in_columns<on_host>& target,
                                   const Arguments&... given) {
  if (target.columns() == 1) return compile(text, on_host(target), given...);
  program::detail::arguments<Program> bound(target.columns());
  auto ready = program::detail::prepare(text, host, bound, given...);
  using lowered = program::detail::host_columns_executor<Program, decltype(ready.operators)>;
  return {std::make_shared<lowered>(std::move(ready), target), bound};
}

/// Names the header that `on_device` needs, where that is missing.
template <class Program, class Dependent = void, class... Arguments>
  requires program::detail::compiles_with<Program, Arguments...>
program::compiled<Program> compile(const Program& /*text*/, detail::unless_overloaded<on_device> /*target*/,
                                   const Arguments&... /*given*/) {
  detail::refuse_without_device_header<Dependent>();
}

}  // namespace residua
