// Which lowering a program gets on a device, and why.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/program/detail/analysis/pass_uses.hpp>
#include <residua/program/detail/lowering/tuning.hpp>
#include <residua/program/target.hpp>

namespace residua::program::detail {

struct program_facts {
  std::string_view enqueued_operator;  ///< The name of one, if there is any.
  std::size_t useful_threads;          ///< In the widest pass.
  std::size_t working_bytes;
  std::size_t on_chip_bytes;  ///< The shared memory that holds all the scratch.
  std::size_t columns = 1;    ///< The other facts are those of one.
};

/// How loops are written out in a graph.
struct loop_plan {
  /// For a loop inside another, in the gated lowering.
  static constexpr std::uint32_t inner_copies = 32;
  /// Each new start of an inner loop can waste its copies. There is room for this many.
  static constexpr std::uint32_t spare_starts = 8;

  bool while_nodes;
  /// With WHILE nodes: the copies of an innermost body in its node. Without: the capacity.
  std::uint32_t passes;

  [[nodiscard]] bool has_gates() const { return !while_nodes || passes > 1; }

  [[nodiscard]] std::uint32_t copies(bool outermost, bool innermost) const {
    if (while_nodes) return innermost ? passes : 1;
    if (innermost) return outermost ? passes : std::min(passes, inner_copies);
    return outermost ? (passes + inner_copies - 1) / inner_copies + spare_starts : 1;
  }
};

/// For passes that the host launches one at a time.
inline constexpr loop_plan no_gates{true, 1};

struct choice {
  lowering form;
  std::string reason;
  bool on_chip = false;  ///< For `persistent`, with the two below.
  unsigned blocks = 0;
  unsigned threads = 0;
};

inline constexpr std::size_t max_persistent_threads = std::size_t{1} << 31;

inline choice choose_persistent(const on_device& target, const program_facts& program,
                                const device_facts& device, const std::string& cause) {
  using residua::detail::ceil_div;
  if (program.useful_threads > max_persistent_threads)
    refuse("the persistent lowering counts in 32 bits, so a pass cannot have over 2^31 elements");
  const bool fits = program.on_chip_bytes <= device.shared_limit;
  const tuning tuned = tuning_for(device);
  const bool suits_one_block =
      program.useful_threads <= tuned.one_block_threads && program.working_bytes <= tuned.one_block_bytes;
  const auto threads_for = [&](std::size_t blocks, std::size_t least, std::size_t most) {
    return static_cast<unsigned>(
        std::clamp(std::bit_ceil(ceil_div<std::size_t>(program.useful_threads, blocks)), least, most));
  };
  constexpr unsigned min_threads = 256;  // Each reads the total of one block.
  if (target.blocks == 1 || (target.blocks == 0 && suits_one_block)) {
    return {lowering::persistent,
            cause + "; one block holds the scratch in " + (fits ? "shared" : "global") + " memory", fits, 1,
            threads_for(1, fits ? 32 : min_threads, persistent_threads)};
  }
  const unsigned max_blocks = device.cooperative ? std::min(device.multiprocessors, min_threads) : 1;
  if (target.blocks > max_blocks)
    refuse("this device runs at most " + std::to_string(max_blocks) + " persistent blocks, not " +
           std::to_string(target.blocks));
  const unsigned threads =
      threads_for(target.blocks > 0 ? target.blocks : max_blocks, min_threads, persistent_threads);
  // Each block slows the barriers, so take no more than shorten a thread's loop.
  const std::size_t wanted = std::max<std::size_t>(ceil_div<std::size_t>(program.useful_threads, threads), 1);
  const auto blocks = ceil_div<std::size_t>(wanted, ceil_div<std::size_t>(wanted, max_blocks));
  return {lowering::persistent, cause + "; its blocks meet at barriers over the grid", false,
          target.blocks > 0 ? target.blocks : static_cast<unsigned>(blocks), threads};
}

/// The gated lowering writes out for each column what the columns take in turn: an enqueued operator in every
/// pass, and otherwise only the rare passes. Its graph must stay as small as at the largest capacity.
inline void require_room_for_columns(std::uint32_t capacity, const program_facts& program) {
  constexpr std::size_t rarity = 16;
  const std::size_t copies = program.enqueued_operator.empty()
                                 ? residua::detail::ceil_div(program.columns, rarity)
                                 : program.columns;
  if (const std::size_t most = on_device::max_capacity / copies; capacity > most) {
    refuse("with " + std::to_string(program.columns) +
           " columns the capacity of the gated lowering can be at most " + std::to_string(most) + ", not " +
           std::to_string(capacity));
  }
}

inline choice choose(const on_device& target, const program_facts& program, const device_facts& device) {
  const bool enqueues = !program.enqueued_operator.empty();
  const std::string enqueued = in_quotes(program.enqueued_operator) + " is an enqueued operator";
  if (target.capacity == 0 || target.capacity > on_device::max_capacity) {
    refuse("the capacity must be from 1 to " + std::to_string(on_device::max_capacity) + ", not " +
           std::to_string(target.capacity));
  }
  switch (target.lowering) {
    case lowering::host:
      refuse("the host lowering does not run on a device; compile with on_host");
    case lowering::gated:
      require_room_for_columns(target.capacity, program);
      [[fallthrough]];
    case lowering::graph_loop:
      return {target.lowering, "as asked"};
    case lowering::persistent:
      if (enqueues) refuse("the persistent lowering needs row operators, but " + enqueued);
      return choose_persistent(target, program, device, "as asked");
    case lowering::automatic:
      break;
  }

  if (enqueues) return {lowering::graph_loop, "as " + enqueued};
  const tuning tuned = tuning_for(device);
  if (program.columns > 1 &&
      (program.columns > tuned.columns_in_turn || program.working_bytes > tuned.in_turn_bytes))
    return {lowering::graph_loop, "as the columns can share its kernels"};
  const std::string limit = std::to_string(tuned.persistent_bytes >> 20) + " MiB";
  if (program.working_bytes > tuned.persistent_bytes)
    return {lowering::graph_loop, "as the data exceed " + limit};
  if (!device.cooperative && program.working_bytes > tuned.one_block_bytes)
    return {lowering::graph_loop, "as the device has no cooperative launch"};
  return choose_persistent(target, program, device, "as the data are within " + limit);
}

constexpr unsigned bit_of(lowering form) { return 1U << static_cast<unsigned>(form); }

/// The lowerings that a target's type names.
struct lowering_set {
  unsigned bits;

  [[nodiscard]] constexpr bool has(lowering form) const { return (bits & bit_of(form)) != 0; }
};

template <lowering... Forms>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it sees one in the substituted argument.
inline constexpr unsigned bits_of = (0U | ... | bit_of(Forms));

inline constexpr unsigned all_lowerings =
    bits_of<lowering::graph_loop, lowering::gated, lowering::persistent>;

/// As `choose`. Where the automatic choice is not among those `named`, the next best takes its place.
inline choice choose_among(lowering_set named, on_device target, const program_facts& program,
                           const device_facts& device) {
  choice best = choose(target, program, device);
  if (named.has(best.form)) return best;
  if (target.lowering != lowering::automatic)
    refuse("the " + std::string(to_string(best.form)) + " lowering is not among those of on_device_with");
  if (named.has(lowering::graph_loop)) {
    target.lowering = lowering::graph_loop;
  } else if (named.has(lowering::persistent) &&
             (program.enqueued_operator.empty() || !named.has(lowering::gated))) {
    target.lowering = lowering::persistent;
  } else {
    target.lowering = lowering::gated;
  }
  return choose(target, program, device);
}

}  // namespace residua::program::detail
