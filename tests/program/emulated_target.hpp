// A target that runs the kernels of the device's lowerings in the emulator, on host memory.
#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <residua/program.hpp>
#include <residua/program/detail/lowering/encoder.cuh>
#include <residua/program/detail/lowering/persistent_work.cuh>

#include "simt/simt.hpp"

namespace emulated {

namespace detail = residua::program::detail;

struct target {
  residua::lowering form;
  unsigned blocks;
  unsigned seed;
  std::uint32_t capacity = 40;
  bool scratch_fits = true;  ///< In the shared memory of a persistent block that is alone.
  std::pmr::memory_resource* memory = nullptr;
};

inline constexpr unsigned threads = 64;

/// Runs each kernel as it is recorded. A WHILE node goes on while the last branch led into its loop or, with
/// several columns, as the last vote on its flag has it.
struct recorder {
  target where;
  const std::uint32_t* position;
  std::uint32_t inside = 0;
  std::vector<std::optional<bool>> votes{};

  template <class Work>
  [[nodiscard]] unsigned blocks_for(std::size_t /*useful*/) const {
    return where.blocks;
  }
  template <class Work>
  void launch(const Work& work, std::size_t /*useful*/, const detail::pass_uses& stage, const char* prefix) {
    launch_blocks(work, where.blocks, stage, prefix);
  }
  template <class Work>
  void launch_blocks(const Work& work, unsigned blocks, const detail::pass_uses& /*stage*/,
                     const char* /*prefix*/) {
    simt::launch(blocks, threads, Work::shared_bytes, where.seed++, work);
    if constexpr (requires { work.next.inside; }) inside = work.next.inside;
    if constexpr (requires { work.is_wanted(); }) votes.at(work.flag.handle) = work.is_wanted();
  }

  /// An enqueued operator must do its work at once, on the host.
  static cuda::stream_ref stream() { return cudaStream_t{}; }
  static void note_operator(std::string_view /*name*/) {}

  detail::loop_flag new_flag() {
    votes.emplace_back();
    return {true, votes.size() - 1};
  }
  template <class Body>
  void repeat(detail::loop_flag flag, const Body& body) {
    for (const std::uint32_t start = inside; votes[flag.handle].value_or(*position == start);) body();
  }
};

template <class Program, class Operators, bool InColumns = false>
class executor : public detail::executor<Program> {
  using state = detail::state<Program>;
  static constexpr bool only_rows = detail::has_only_row_operators(static_cast<Operators*>(nullptr));
  static constexpr bool can_persist = only_rows && !InColumns;

 public:
  executor(detail::prepared<Program, Operators> ready, const target& where)
      : ready_(std::move(ready)),
        where_(where),
        memory_(ready_, loops(), detail::stamped_sums::totals_per_block * where.blocks, on_chip(),
                residua::on_host{.memory = where.memory}) {}

  [[nodiscard]] const detail::plan_summary& summary() const override { return summary_; }
  [[nodiscard]] std::vector<state> fetch() const override {
    return {memory_.shared_state(), memory_.shared_state() + ready_.columns};
  }

  std::optional<state> launch(const detail::arguments<Program>& given, std::uint64_t number) override {
    [[maybe_unused]] const auto held = ready_.open_operators(residua::host);
    auto opened = given.open(residua::host);
    opened.initial.launch = number;
    if (where_.form == residua::lowering::persistent) {
      if constexpr (can_persist)
        on_chip() ? run_whole<true>(opened.initial) : run_whole<false>(opened.initial);
    } else {
      for (std::size_t column = 0; column < ready_.columns; ++column)
        memory_.shared_state()[column] = detail::state_of_column(opened.initial, column, ready_.columns);
      recorder out{where_, &memory_.shared_state()->position};
      detail::encoder<Program, Operators, recorder, InColumns>(ready_, memory_, loops(), out).run();
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool on_chip() const {
    return where_.form == residua::lowering::persistent && where_.blocks == 1 && where_.scratch_fits;
  }
  [[nodiscard]] detail::loop_plan loops() const {
    return where_.form == residua::lowering::gated ? detail::loop_plan{false, where_.capacity}
                                                   : detail::loop_plan{true, only_rows ? 4 : 1};
  }

  template <bool OnChip>
  void run_whole(const state& initial) {
    constexpr std::size_t shared_limit = 16 << 10;  // Holds the rows of only the smaller systems.
    const std::size_t shared_bytes = detail::plan_shared_memory(ready_, OnChip, where_.blocks, shared_limit);
    const auto totals = static_cast<unsigned>(detail::largest_totals(ready_.text));
    const detail::persistent_work<Program, detail::bindings<Program, Operators>, OnChip> work{
        ready_.text, ready_.fixed, initial, memory_.shared_state(), memory_.barrier_state(), totals};
    simt::launch(where_.blocks, threads, shared_bytes, where_.seed, work);
  }

  detail::prepared<Program, Operators> ready_;
  target where_;
  detail::workspace<Program> memory_;
  detail::plan_summary summary_{where_.form, ""};
};

template <class Program, class... Arguments>
residua::program::compiled<Program> compile(const Program& text, const target& where,
                                            const Arguments&... given) {
  detail::arguments<Program> bound;
  auto ready = detail::prepare(text, residua::host, bound, given...);
  return {std::make_shared<executor<Program, decltype(ready.operators)>>(std::move(ready), where), bound};
}

/// For the lowerings that make a graph.
template <class Program, class... Arguments>
residua::program::compiled<Program> compile(const Program& text, const residua::in_columns<target>& where,
                                            const Arguments&... given) {
  detail::arguments<Program> bound(where.columns());
  auto ready = detail::prepare(text, residua::host, bound, given...);
  using lowered = executor<Program, decltype(ready.operators), true>;
  return {std::make_shared<lowered>(std::move(ready), where), bound};
}

}  // namespace emulated
