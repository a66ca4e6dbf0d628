// The divergence finder: a target that runs each stage on the host and on the device, and compares them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/program/compile.cuh>
#include <residua/program/divergence.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua {

/// The choices of `side_by_side`.
struct side_by_side_options {
  /// Where the device runs its stages. With none, each launch first waits for the device.
  optional_stream stream{};
  /// The difference allowed in an element, as a fraction of the largest value that its output has held.
  double tolerance = 1e-4;
};

/// What `side_by_side` returns and `compile` takes. Its members are internal.
template <class Operators>
struct side_by_side_target {
  side_by_side_options options;
  Operators device_operators;
};

namespace program::detail {

/// Before each pass the device is given the host's inputs, so a difference is that pass's own, not drift.
template <class Program, class HostOperators, class DeviceOperators>
class comparing_executor : public executor<Program> {
  using host_memory = memory<bindings<Program, HostOperators>, state<Program>>;
  using device_memory = memory<bindings<Program, DeviceOperators>, state<Program>>;

 public:
  comparing_executor(prepared<Program, HostOperators> on_host, std::span<const bound_vector> vectors,
                     const side_by_side_target<DeviceOperators>& target)
      : options_(target.options),
        multiprocessors_(facts_of_current_device().multiprocessors),
        host_(std::move(on_host)),
        device_(host_.plan().text, target.device_operators, device_copies(vectors), side()),
        memory_(device_, no_gates, max_pass_blocks * multiprocessors_, false, side()),
        summary_(host_.summary()) {
    summary_.explanation += "Each stage also runs on the device, and the outputs are compared.\n";
  }

  [[nodiscard]] const plan_summary& summary() const override { return summary_; }
  [[nodiscard]] std::vector<state<Program>> fetch() const override { return {last_}; }

  std::optional<state<Program>> launch(const arguments<Program>& given, std::uint64_t number) override {
    residua::detail::wait_unless_named(options_.stream);
    [[maybe_unused]] const auto held = host_.plan().open_operators(host);
    [[maybe_unused]] const auto held_on_device = device_.open_operators(side());
    const auto opened = given.open(host);
    last_ = opened.initial;
    last_.launch = number;
    const host_memory where{host_.plan().fixed, last_};
    comparer outputs(options_.tolerance);
    auto run_pass = [&](const auto& stage) { return run_on_both(stage, where, outputs); };
    interpret(host_.plan().text, step_scope<host_memory>{where, true}, run_pass);
    return last_;
  }

 private:
  [[nodiscard]] cuda::stream_ref side() const { return options_.stream; }

  /// Gives each of the caller's vectors a copy on the device.
  std::span<bound_vector> device_copies(std::span<const bound_vector> vectors) {
    for_each_type(vectors_in<externals_t<Program>>{}, [&]<class Symbol>(Symbol /*symbol*/) {
      constexpr std::size_t position = externals_t<Program>::template position<Symbol>();
      const std::size_t length = vectors[position].length.value_or(0);
      get<Symbol>(copies_) = {length, side()};
      device_arguments_.vectors()[position].bind(borrowed_vector(get<Symbol>(copies_).span()));
    });
    return device_arguments_.vectors();
  }

  template <class Pass>
  totals_t<Pass> run_on_both(const Pass& stage, const host_memory& where, comparer& outputs) {
    using residua::detail::copy_and_wait;
    state<Program> twin = last_;
    const device_memory there{device_.fixed, twin};
    for_each_type(externals_t<Program>{}, [&]<class Symbol>(Symbol symbol) {
      there[symbol] = {get<Symbol>(copies_).data(), get<Symbol>(copies_).size()};
    });
    for_each_type(vectors_in<touched_t<Pass, access::read, access::gather>>{}, [&](auto symbol) {
      copy_and_wait(there[symbol].data, where[symbol].data, where[symbol].size, side());
    });
    copy_and_wait(memory_.shared_state(), &twin, 1, side());
    graph_recorder recorder(side().get(), no_streams_, multiprocessors_);
    encoder(device_, memory_, no_gates, recorder).run_alone(stage);
    copy_and_wait(&twin, memory_.shared_state(), 1, side());

    const totals_t<Pass> totals = host_.run(stage, where);
    state<Program> finished = last_;
    const host_memory after{where.fixed, finished};
    finish_pass(stage, step_scope<host_memory>{after, false}, totals);

    outputs.start_pass(uses_of<Pass>.label());
    for_each_type(used_t<Pass, access::write, access::sum>{}, [&]<class Symbol>(Symbol symbol) {
      using T = value_t<Symbol>;
      if constexpr (number<T> && is_vector<Symbol>) {
        const std::vector<T> found =
            residua::detail::downloaded(cuda::std::span<T>(there[symbol].data, there[symbol].size), side());
        outputs.compare<T>(Symbol::name, {where[symbol].data, where[symbol].size}, found);
      } else if constexpr (number<T> && has_role<Symbol, role::scalar>) {
        outputs.compare<T>(Symbol::name, {&after[symbol], 1}, {&there[symbol], 1});
      } else if constexpr (has_role<Symbol, role::scalar> && requires(T value) { numbers_of(value); }) {
        outputs.compare<double>(Symbol::name, numbers_of(after[symbol]), numbers_of(there[symbol]));
      }
    });
    return totals;
  }

  template <class Symbol>
  using copy_t = residua::detail::buffer<value_t<Symbol>>;

  side_by_side_options options_;
  unsigned multiprocessors_;
  host_executor<Program, HostOperators> host_;
  record_of<copy_t, externals_t<Program>> copies_{};
  arguments<Program> device_arguments_;
  prepared<Program, DeviceOperators> device_;
  workspace<Program> memory_;
  std::vector<residua::detail::owned_stream> no_streams_;
  plan_summary summary_;
  state<Program> last_{};
};

}  // namespace program::detail

/// A target for debugging. Compile the program for it as for `on_host`; the arguments here are its operators
/// again, built for the device. A launch then runs every stage on both sides, which is slow, and throws
/// `divergence_error` at the first whose vectors or numbers differ or are not finite.
///
/// Memory and parameters, a penalty among them, are the host's. Each stage starts from the host's values on
/// both sides, so drift is not counted. An output that is only rounding noise from the start, as after an
/// exact warm start, can be reported. A struct is compared only if a function `numbers_of(value)` beside it
/// returns its numbers, as an array of `double`.
template <class... Symbols, class... Operators>
auto side_by_side(const side_by_side_options& options,
                  const program::detail::argument<Symbols, Operators>&... given) {
  using namespace program::detail;
  auto operators = collect_operators(with_role<type_set<Symbols...>, role::linear_operator>{}, given...);
  return side_by_side_target<decltype(operators)>{options, std::move(operators)};
}

/// The same for a solver: `compile(method_for_host, side_by_side({}, method_for_device))`.
template <class Method>
  requires requires { typename Method::source; }
auto side_by_side(const side_by_side_options& options, const Method& for_device) {
  return for_device.with_program(
      [&](const auto& /*text*/, const auto&... given) { return side_by_side(options, given...); });
}

/// Compiles for what `side_by_side` returns.
template <class Program, class DeviceOperators, class... Arguments>
  requires program::detail::compiles_with<Program, Arguments...>
program::compiled<Program> compile(const Program& text, const side_by_side_target<DeviceOperators>& target,
                                   const Arguments&... given) {
  program::detail::arguments<Program> bound;
  auto ready = program::detail::prepare(text, host, bound, given...);
  using lowered = program::detail::comparing_executor<Program, decltype(ready.operators), DeviceOperators>;
  return {std::make_shared<lowered>(std::move(ready), bound.vectors(), target), bound};
}

}  // namespace residua
