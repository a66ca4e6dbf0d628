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
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/language/element.hpp>
#include <residua/program/detail/lowering/columns/columns.hpp>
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

/// Calls `visit(chunk, first, end)`, which must not throw, for each chunk of `length` elements.
template <class Visit>
void for_each_chunk(std::size_t length, const Visit& visit) {
  const std::size_t chunks = chunks_of(length);
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) if (chunks > 4)
#endif
  for (std::size_t chunk = 0; chunk < chunks; ++chunk)
    visit(chunk, chunk * chunk_length, std::min(length, (chunk + 1) * chunk_length));
}

template <class Totals>
Totals add_chunks(std::size_t length, const std::byte* room) {
  Totals total{};
  for (std::size_t chunk = 0; chunk < chunks_of(length); ++chunk)
    total = total + reinterpret_cast<const Totals*>(room)[chunk];
  return total;
}

/// Adds up `sum_of(first, end)`, which must not throw, over the chunks of `length` elements.
template <class Totals, class Sum>
Totals sum_by_chunks(std::size_t length, std::byte* room, const Sum& sum_of) {
  for_each_chunk(length, [&](std::size_t chunk, std::size_t first, std::size_t end) {
    new (reinterpret_cast<Totals*>(room) + chunk) Totals(sum_of(first, end));
  });
  return add_chunks<Totals>(length, room);
}

template <class Pass, class Bindings, class State>
totals_t<Pass> run_chunk(const Pass& stage, const memory<Bindings, State>& where, std::size_t first,
                         std::size_t end) {
  totals_t<Pass> partial{};
  // Copies, which the compiler knows that no store to a vector changes, and so keeps in registers.
  const Bindings fixed = where.fixed;
  std::remove_const_t<State> values = where.changing;
  const memory<Bindings, State> own{fixed, values};
  const element_work work(stage, own, partial);
  for (std::size_t i = first; i < end; ++i) work.store(i, work.compute(i));
  return totals_t<Pass>{} + partial;  // A copy field by field, or the sums would live in memory.
}

/// The elements of one pass. The lowering over MPI's ranks also calls this and `sum_by_chunks`.
template <class Prepared, class Pass, class Bindings, class State>
totals_t<Pass> run_on_host([[maybe_unused]] const Prepared& ready, [[maybe_unused]] const Pass& stage,
                           [[maybe_unused]] const memory<Bindings, State>& where,
                           [[maybe_unused]] std::byte* room) {
  if constexpr (enqueues<Pass, Bindings>)
    enqueue_product<Pass>(prepared_column<decltype(ready.operators), Bindings>{ready.operators, where.fixed},
                          nullptr, host);
  if constexpr (Pass::has_elements) {
    return sum_by_chunks<totals_t<Pass>>(stage.length, room, [&](std::size_t first, std::size_t end) {
      return run_chunk(stage, where, first, end);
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
        partials_(bytes_of_columns(chunk_sum_bytes(ready.text), ready.columns), target),
        ready_(std::make_unique<prepared<Program, Operators>>(std::move(ready))),
        scratch_(bytes_of_columns(scratch_bytes(ready_->fixed.scratch), ready_->columns), target) {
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
    auto opened = given.open(host);
    opened.initial.launch = number;
    const std::scoped_lock turn(running_);
    run_from(opened.initial);
    return ready_->columns == 1 ? std::optional(last_) : std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<const void> hold_operators(
      std::optional<cuda::stream_ref> /*stream*/) const override {
    return ready_->hold_operators(host);
  }

  void run_nested(const state<Program>& initial, std::optional<cuda::stream_ref> /*stream*/) override {
    state<Program> numbered = initial;
    const std::scoped_lock turn(running_);
    numbered.launch = this->next_launch_number();
    run_from(numbered);
  }

  [[nodiscard]] std::vector<state<Program>> fetch() const override {
    const std::scoped_lock turn(running_);
    return {last_};
  }

  [[nodiscard]] const prepared<Program, Operators>& plan() const { return *ready_; }

  /// The elements of one pass.
  template <class Pass>
  totals_t<Pass> run(const Pass& stage, const memory_type& where) {
    residua::detail::throw_if_cancelled(side_);
    return run_on_host(*ready_, stage, where, partials_.data());
  }

 protected:
  on_host side_;
  residua::detail::buffer<std::byte> partials_;
  mutable std::mutex running_;  // Several programs may have this one as an operator.

 private:
#ifdef _OPENMP
  static constexpr const char* threading = "Long loops use OpenMP's threads.";
#else
  static constexpr const char* threading = "It uses one thread, as OpenMP is off.";
#endif

  void describe() {
    std::string text = "Lowering: host, as the CPU was asked for. " + std::string(threading) + "\n" +
                       explain_columns(ready_->columns, lowering::host) +
                       explain_operators(ready_->listed_operators()) + "Loops:\n";
    for_each_pass(ready_->text, [&]<class Pass>(const Pass& stage) {
      if (const pass_uses& uses = uses_of<Pass>; uses.has_elements())
        text += "  " + uses.label() + ": " + std::to_string(stage.length) + " elements\n";
    });
    summary_ = {lowering::host, text, scratch_.bytes() + partials_.bytes()};
  }

  virtual void run_from(const state<Program>& initial) {
    last_ = initial;
    const memory_type where{ready_->fixed, last_};
    auto run_pass = [&](const auto& stage) { return run(stage, where); };
    interpret(ready_->text, step_scope<memory_type>{where, true}, run_pass);
  }

  std::unique_ptr<prepared<Program, Operators>> ready_;  // Operators need not be assignable.
  residua::detail::buffer<std::byte> scratch_;
  plan_summary summary_{};
  state<Program> last_{};
};

}  // namespace residua::program::detail
