// Chooses how the tile kernel splits each system into chains, and with that its threads and its memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include <residua/batched/detail/dispatch/kernel_choice.cuh>
#include <residua/batched/detail/kernels/tile_kernel.cuh>
#include <residua/batched/problem.hpp>

namespace residua::batched::detail {

template <class T, int PaddedN>
class tile_planner {
  using body = tile_cholesky<T, PaddedN>;

 public:
  tile_planner(const shape& sizes, bool keeps_factors, const device_traits& device)
      : sizes_(sizes), keeps_factors_(keeps_factors), device_(device), tuning_(device.tuning.tiles) {}

  // Whether this device's code factors float in double.
  [[nodiscard]] bool is_wide() const { return factor_element_bytes_ > sizeof(T); }

  [[nodiscard]] kernel_choice<T> choose(path wanted) const {
    if (wanted == path::resident) return wholly_on_chip();
    if (wanted == path::spilled) {
      kernel_choice<T> choice =
          with_memory(plan(1, front_bytes(1) <= device_.shared_limit ? front_bytes(1) : 0), 1);
      choice.path = wanted;
      return choice;
    }
    if (wanted == path::grid) require_spare_blocks(sizes_, device_);

    int chains = fastest_chains(wanted == path::grid ? among::several : among::all);
    if (wanted == path::automatic && !is_lean(plan_with(chains))) {
      const int fewer = fastest_chains(among::lean);
      if (time_with(fewer) <= tuning_.lean_slowdown * time_with(chains)) chains = fewer;
    }
    kernel_choice<T> choice = with_chains(chains);
    if (wanted == path::grid) choice.path = path::grid;
    return choice;
  }

  // Each chain adds its messages, and crowds the others' factors off the chip. Factors that the caller keeps
  // take what they need.
  [[nodiscard]] bool is_lean(const tile_memory& memory) const {
    const std::size_t bytes = memory.vectors_pitch + memory.factors_pitch + memory.messages_pitch;
    return keeps_factors_ || memory.chains.count * bytes <= lean_elements(sizes_) * factor_element_bytes_;
  }

 private:
  enum class among : std::uint8_t { all, several, lean };

  // More chains shorten each, but give their knots a left neighbour, and add a level at each power of two.
  [[nodiscard]] int fastest_chains(among counts) const {
    const auto at_most = [&](int chains) {
      while (counts == among::lean && chains > 1 && !is_lean(plan_with(chains))) --chains;
      return chains;
    };
    int best = 1;
    for (int chains = at_most(max_chains()); chains > 1;
         chains = at_most(static_cast<int>(std::bit_floor(static_cast<unsigned>(chains))) - 1)) {
      const bool is_better = (counts == among::several && best == 1) || time_with(chains) < time_with(best);
      if (is_better && runs_at_once(with_chains(chains))) best = chains;
    }
    return best;
  }

  [[nodiscard]] tile_memory plan(int chains, std::size_t shared_limit) const {
    return body::plan(extent_of(sizes_), chains, factor_element_bytes_, shared_limit, keeps_factors_);
  }
  // The shared memory of a block that has its front there, and nothing more.
  [[nodiscard]] std::size_t front_bytes(int chains) const {
    const tile_memory least = plan(chains, 0);
    return least.shared_bytes + (least.front.is_on_chip ? 0 : least.front.bytes);
  }
  [[nodiscard]] int tiles() const { return body::sizes_of(extent_of(sizes_)).tiles; }

  // These are all for one multiprocessor. It takes as many blocks as have their fronts on chip, or else one.
  [[nodiscard]] int room_for_blocks(int chains) const {
    return std::clamp(blocks_that_fit(front_bytes(chains), device_), 1, tuning_.max_blocks);
  }
  [[nodiscard]] std::size_t blocks_in_all(int chains) const {
    return std::max<std::size_t>(
        ceil_div<std::size_t>(sizes_.batch * chains, std::max(device_.multiprocessors, 1)), 1);
  }
  [[nodiscard]] int blocks_at_once(int chains) const {
    return static_cast<int>(std::min<std::size_t>(blocks_in_all(chains), room_for_blocks(chains)));
  }

  // Chains wait for each other, so all must run at once.
  [[nodiscard]] int max_chains() const {
    if (sizes_.knots < 4 || sizes_.batch == 0) return 1;
    const std::size_t blocks = static_cast<std::size_t>(device_.multiprocessors) * room_for_blocks(2);
    return static_cast<int>(std::min<std::size_t>(blocks / sizes_.batch, sizes_.knots / 2));
  }
  [[nodiscard]] bool runs_at_once(const kernel_choice<T>& choice) const {
    const int blocks = device_.at_once(reinterpret_cast<const void*>(choice.kernel), choice.launch(1));
    return std::cmp_less_equal(sizes_.batch * choice.work.blocks_per_system, blocks);
  }

  [[nodiscard]] double time_with(int chains) const {
    const int knots = chain_partition::of(extent_of(sizes_).knots, chains).longest();
    const double left = tuning_.left_neighbour * tiles();
    const auto levels = static_cast<double>(std::bit_width(static_cast<unsigned>(chains)));
    const double steps = chains == 1 ? knots : (knots - 1) * (1 + left) + levels * (tuning_.separator + left);
    const auto waves =
        static_cast<double>(ceil_div<std::size_t>(blocks_in_all(chains), blocks_at_once(chains)));
    const double crowding = 1 + tuning_.crowding * tiles() * (blocks_at_once(chains) - 1);
    return steps * waves * crowding *
           (front_bytes(chains) <= device_.shared_limit ? 1 : tuning_.front_off_chip);
  }

  [[nodiscard]] tile_memory plan_with(int chains) const {
    return plan(chains, shared_bytes_for(blocks_at_once(chains), device_));
  }
  [[nodiscard]] kernel_choice<T> with_chains(int chains) const {
    return with_memory(plan_with(chains), blocks_at_once(chains));
  }

  [[nodiscard]] kernel_choice<T> wholly_on_chip() const {
    const tile_memory memory = plan(1, SIZE_MAX);
    if (memory.shared_bytes > device_.shared_limit)
      throw_path_error(path::resident, shortfall("the factor and the vectors", memory.shared_bytes, device_));
    return with_memory(memory, 1);
  }

  [[nodiscard]] kernel_choice<T> with_memory(const tile_memory& memory, int blocks_together) const {
    const int chains = memory.chains.count;
    const int useful = tiles() <= tuning_.narrow_tiles ? 8 * block::detail::warp_size : body::threads;
    const auto share =
        static_cast<int>(std::bit_floor(static_cast<unsigned>(body::threads / blocks_together)));
    const path of_one_block =
        memory.front.is_on_chip && memory.factor.is_on_chip ? path::resident : path::spilled;
    kernel_choice<T> choice{solver_kernel<T, body>, chains > 1 ? path::grid : of_one_block,
                            std::min(useful, share), memory.shared_bytes};
    choice.reason = std::string("tiles in ") +
                    (factor_element_bytes_ == sizeof(double) ? "double" : "float") +
                    (chains > 1 ? ", with chains of up to " + std::to_string(memory.chains.longest()) +
                                      " knots side by side, as the batch leaves multiprocessors to spare"
                                : ", in the order with the least work");
    choice.work.blocks_per_system = chains;
    choice.work.tiles = memory;
    choice.vector_elements = chains * memory.vectors_pitch / sizeof(T);
    choice.factor_elements = chains * memory.factors_pitch / sizeof(T);
    choice.message_elements = chains * memory.messages_pitch / sizeof(T);
    choice.threads_for_one_system = useful;
    return choice;
  }

  shape sizes_;
  bool keeps_factors_;
  const device_traits& device_;
  detail::tuning::of_tiles tuning_;
  std::size_t factor_element_bytes_ =
      device_.has_slow_double(reinterpret_cast<const void*>(solver_kernel<T, body>)) ? sizeof(T)
                                                                                     : sizeof(double);
};

}  // namespace residua::batched::detail
