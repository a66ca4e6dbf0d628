// The host lowering. Sums are formed chunk by chunk, so their bits do not depend on the number of threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/language/element.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/cancellation.hpp>

namespace residua::program::detail {

inline constexpr std::size_t chunk_length = 4096;

inline std::size_t chunks_of(std::size_t length) {
  return residua::detail::ceil_div<std::size_t>(length, chunk_length);
}

/// The room that `sum_by_chunks` needs in any pass of the program.
template <class Program>
std::size_t chunk_sum_bytes(const Program& text) {
  std::size_t bytes = 0;
  for_each_pass(text, [&]<class Pass>(const Pass& stage) {
    bytes = std::max(bytes, chunks_of(stage.length) * sizeof(totals_t<Pass>));
  });
  return bytes;
}

/// Adds up `sum_of(first, end)`, which must not throw, over the chunks of `length` elements.
template <class Totals, class Sum>
Totals sum_by_chunks(std::size_t length, std::byte* room, const Sum& sum_of) {
  const std::size_t chunks = chunks_of(length);
  auto* const partials = reinterpret_cast<Totals*>(room);
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) if (chunks > 4)
#endif
  for (std::size_t chunk = 0; chunk < chunks; ++chunk)
    new (partials + chunk) Totals(sum_of(chunk * chunk_length, std::min(length, (chunk + 1) * chunk_length)));
  Totals total{};
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) total = total + partials[chunk];
  return total;
}

/// The elements of one pass. The lowering over MPI's ranks also calls this and `sum_by_chunks`.
template <class Prepared, class Pass, class Bindings, class State>
totals_t<Pass> run_on_host([[maybe_unused]] const Prepared& ready, [[maybe_unused]] const Pass& stage,
                           [[maybe_unused]] const memory<Bindings, State>& where,
                           [[maybe_unused]] std::byte* room) {
  if constexpr (enqueues<Pass, Bindings>) enqueue_product<Pass>(ready, nullptr, host);
  if constexpr (Pass::has_elements) {
    return sum_by_chunks<totals_t<Pass>>(stage.length, room, [&](std::size_t first, std::size_t end) {
      totals_t<Pass> partial{};
      const element_work work(stage, where, partial);
      for (std::size_t i = first; i < end; ++i) work.store(i, work.compute(i));
      return totals_t<Pass>(partial);  // A copy, as the result's own memory could alias the vectors.
    });
  } else {
    return {};
  }
}

template <class Program, class Operators>
class host_executor : public executor<Program> {
 public:
  using bindings_type = bindings<Program, Operators>;
  using memory_type = memory<bindings_type, state<Program>>;

  explicit host_executor(prepared<Program, Operators> ready, on_host target = {})
      : side_(target),
        ready_(std::make_unique<prepared<Program, Operators>>(std::move(ready))),
        scratch_(scratch_bytes(ready_->fixed.scratch), target),
        partials_(chunk_sum_bytes(ready_->text), target) {
    place_scratch(ready_->fixed.scratch, scratch_.data());
    describe();
  }

  void rebind(const std::any& operators) override {
    ready_ = std::make_unique<prepared<Program, Operators>>(*ready_, operators, host);
    describe();
  }

  [[nodiscard]] const plan_summary& summary() const override { return summary_; }

  std::optional<state<Program>> launch(const arguments<Program>& given, std::uint64_t number) override {
    [[maybe_unused]] const auto held = ready_->open_operators(host);
    const auto opened = given.open(host);
    const std::scoped_lock turn(running_);
    run_from(opened.initial, number);
    return last_;
  }

  [[nodiscard]] std::shared_ptr<const void> hold_operators(
      std::optional<cuda::stream_ref> /*stream*/) const override {
    return ready_->hold_operators(host);
  }

  void run_nested(const state<Program>& initial, std::optional<cuda::stream_ref> /*stream*/) override {
    const std::scoped_lock turn(running_);
    run_from(initial, this->next_launch_number());
  }

  [[nodiscard]] state<Program> fetch() const override {
    const std::scoped_lock turn(running_);
    return last_;
  }

  [[nodiscard]] const prepared<Program, Operators>& plan() const { return *ready_; }

  /// The elements of one pass.
  template <class Pass>
  totals_t<Pass> run(const Pass& stage, const memory_type& where) {
    residua::detail::throw_if_cancelled(side_);
    return run_on_host(*ready_, stage, where, partials_.data());
  }

 private:
#ifdef _OPENMP
  static constexpr const char* threading = "Long loops use OpenMP's threads.";
#else
  static constexpr const char* threading = "It uses one thread, as OpenMP is off.";
#endif

  void describe() {
    std::string text = "Lowering: host, as the CPU was asked for. " + std::string(threading) + "\n" +
                       explain_operators(ready_->listed_operators()) + "Loops:\n";
    for_each_pass(ready_->text, [&]<class Pass>(const Pass& stage) {
      if (const pass_uses& uses = uses_of<Pass>; uses.has_elements())
        text += "  " + uses.label() + ": " + std::to_string(stage.length) + " elements\n";
    });
    summary_ = {lowering::host, text, scratch_.bytes() + partials_.bytes()};
  }

  void run_from(const state<Program>& initial, std::uint64_t number) {
    last_ = initial;
    last_.launch = number;
    const memory_type where{ready_->fixed, last_};
    auto run_pass = [&](const auto& stage) { return run(stage, where); };
    interpret(ready_->text, step_scope<memory_type>{where, true}, run_pass);
  }

  on_host side_;
  std::unique_ptr<prepared<Program, Operators>> ready_;  // Operators need not be assignable.
  residua::detail::buffer<std::byte> scratch_;
  residua::detail::buffer<std::byte> partials_;
  plan_summary summary_{};
  mutable std::mutex running_;  // Several programs may have this one as an operator.
  state<Program> last_{};
};

}  // namespace residua::program::detail
