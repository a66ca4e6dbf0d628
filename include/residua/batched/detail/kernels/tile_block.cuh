// What a block of the tile kernel makes of its memory: its chain of a system, and the vectors of those knots.
#pragma once

#include <cstddef>
#include <initializer_list>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels/block_work.cuh>
#include <residua/batched/detail/kernels/kept_factor.cuh>
#include <residua/batched/detail/kernels/tile_memory.hpp>
#include <residua/batched/detail/multi_block/grid_exchange.cuh>
#include <residua/batched/detail/multi_block/separator_tree.cuh>
#include <residua/block/detail/tile/chain.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// Each then has 128 registers.
inline constexpr int max_tile_threads = 512;

// `PaddedN` is as for `chain`.
template <class T, int PaddedN>
struct tile_layout {
  // Partial sums, the room to park in, and last the results of the exchange.
  static constexpr std::size_t header_bytes =
      sizeof(double) * block::detail::partial_count(max_tile_threads) +
      sizeof(T) * block::detail::parking_elements + grid_exchange<T>::result_bytes;
  // Up to here a front fits in any block's shared memory, and the compiler is told so.
  static constexpr bool has_small_front = PaddedN > 0 && PaddedN <= 24;

  static RESIDUA_HOST_DEVICE block::detail::chain_sizes sizes_of(extent size, bool has_left = false) {
    return block::detail::chain_sizes::of({PaddedN > 0 ? PaddedN : size.state_size, size.knots}, has_left);
  }

  // Puts on chip what fits in `shared_limit`, in the order of what that gains.
  static tile_memory plan(extent size, int chains, std::size_t factor_element_bytes, std::size_t shared_limit,
                          bool keeps_factor) {
    tile_memory memory;
    memory.chains = chain_partition::of(size.knots, chains);
    memory.factor_element_bytes = static_cast<int>(factor_element_bytes);
    memory.keeps_factor = keeps_factor;
    const auto sizes = sizes_of({size.state_size, memory.chains.longest()}, chains > 1);
    memory.front.bytes = sizes.front() * factor_element_bytes;
    memory.factor.bytes = sizes.factor() * factor_element_bytes;
    memory.y.bytes = sizes.y() * factor_element_bytes;
    memory.fill.bytes = sizes.fill() * factor_element_bytes;
    constexpr std::size_t vectors = block::detail::streamed_vectors + 1;  // With x. Each has a halo.
    memory.vectors.bytes =
        16 * ceil_div<std::size_t>(sizeof(T) * vectors * (sizes.knots + 2) * size.state_size, 16);

    memory.shared_bytes = header_bytes + sizes.scratch() * factor_element_bytes;
    for (memory_part* part : {&memory.front, &memory.y, &memory.vectors, &memory.fill, &memory.factor}) {
      const bool is_front = part == &memory.front;
      std::size_t& pitch = is_front || part == &memory.factor ? memory.factors_pitch : memory.vectors_pitch;
      part->is_on_chip = memory.shared_bytes + part->bytes <= shared_limit || (is_front && has_small_front);
      std::size_t& end = part->is_on_chip ? memory.shared_bytes : pitch;
      part->offset = end;
      end += part->bytes;
    }
    if (keeps_factor) memory.factors_pitch = memory.front.bytes + memory.factor.bytes;
    if (chains > 1) {
      const std::size_t letters = sizeof(letter) * grid_exchange<T>::letters_per_block(sizes.padded_n());
      const std::size_t tile_bytes = block::detail::tile_elements * factor_element_bytes;
      memory.letter_bytes = chains * letters;
      memory.messages_pitch = letters + outbox::tiles_per_block(sizes.tiles) * tile_bytes;
    }
    return memory;
  }
};

// The factor has the type F. Each phase of the kernel makes one of these anew, and then holds in registers
// only what it uses.
template <class T, class F, int PaddedN>
class tile_block {
  using layout = tile_layout<T, PaddedN>;

 public:
  using joined_chain = block::detail::chain<T, F, PaddedN, separator_tree<T, F>>;

  RESIDUA_DEVICE tile_block(const batch_view<T>& batch, const block_work<T>& work, void* shared)
      : work_(work),
        on_chip_(static_cast<std::byte*>(shared)),
        block_(block::detail::opaque(blockIdx.x)),
        system_(block_ / work.blocks_per_system),
        factor_share_(batch.matrix_step != 0 ? block_ : place()),
        whole_(batch.system(system_)),
        exchange_(work.tiles.chains, static_cast<int>(place()), n(), sizes().padded_n(),
                  reinterpret_cast<letter*>(messages()),
                  on_chip_ + layout::header_bytes - grid_exchange<T>::result_bytes) {}

  [[nodiscard]] RESIDUA_DEVICE const system_view<T>& whole() const { return whole_; }
  [[nodiscard]] RESIDUA_DEVICE grid_exchange<T>& exchange() { return exchange_; }
  [[nodiscard]] RESIDUA_DEVICE int first_row() const { return knots().first * n(); }
  [[nodiscard]] RESIDUA_DEVICE int rows() const { return knots().count * n(); }

  // The system with vectors that start at the block's first knot. Its x is vector 0, and not yet the
  // caller's.
  [[nodiscard]] RESIDUA_DEVICE system_view<T> own() const {
    system_view<T> part = whole_;
    part.b += first_row();
    if (part.guess != nullptr) part.guess += first_row();
    part.x = vector(0);
    return part;
  }
  [[nodiscard]] RESIDUA_DEVICE T* vector(int index) const {
    return find<T>(work_.tiles.vectors, vectors()) + (n() + index * exchange_.vector_pitch(whole_.size));
  }
  // A vector of F with its halo, in the place of the first of T.
  [[nodiscard]] RESIDUA_DEVICE F* wide_vector() const {
    return find<F>(work_.tiles.vectors, vectors()) + n();
  }
  template <class Sum>
  [[nodiscard]] RESIDUA_DEVICE Sum* partials() const {
    return reinterpret_cast<Sum*>(on_chip_);
  }

  // With `FrontOnChip` the compiler sees that, and its loads are faster.
  template <bool FrontOnChip = layout::has_small_front>
  [[nodiscard]] RESIDUA_DEVICE joined_chain chain(T* v) {
    F* const outboxes = reinterpret_cast<F*>(messages() + work_.tiles.letter_bytes);
    return {n(), knots(), memory<FrontOnChip>(), v, {exchange_, outboxes}};
  }
  // The same for a block that has the whole system and its front on chip, in far fewer instructions.
  [[nodiscard]] RESIDUA_DEVICE block::detail::chain<T, F, PaddedN> lone_chain(T* v) const {
    return {n(), {0, whole_.size.knots}, memory<true>(), v};
  }

  // Between the parts of the factor that are on chip and their copies. No barrier.
  template <bool Restores>
  RESIDUA_DEVICE void copy_kept_factor() const {
    std::byte* kept = factors() + work_.tiles.factors_pitch;
    RESIDUA_UNROLL_BY(1)
    for (int which = 0; which < 2; ++which) {
      const memory_part part = which == 0 ? work_.tiles.front : work_.tiles.factor;
      if (!part.is_on_chip) continue;
      kept -= part.bytes;
      std::byte* const in_use = on_chip_ + part.offset;
      copy_by_block(Restores ? in_use : kept, Restores ? kept : in_use, part.bytes);
    }
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE int n() const { return whole_.size.state_size; }
  [[nodiscard]] RESIDUA_DEVICE unsigned place() const { return block_ - system_ * work_.blocks_per_system; }
  [[nodiscard]] RESIDUA_DEVICE block::detail::knot_range knots() const {
    return exchange_.own_knots(whole_.size);
  }
  [[nodiscard]] RESIDUA_DEVICE block::detail::chain_sizes sizes() const {
    return layout::sizes_of(whole_.size);
  }

  // A workspace that the plan does not need is null, and its pitch is zero.
  static RESIDUA_DEVICE std::byte* share(T* workspace, std::size_t index, std::size_t pitch) {
    return reinterpret_cast<std::byte*>(workspace) + index * pitch;
  }
  [[nodiscard]] RESIDUA_DEVICE std::byte* factors() const {
    return share(work_.factors, factor_share_, work_.tiles.factors_pitch);
  }
  [[nodiscard]] RESIDUA_DEVICE std::byte* vectors() const {
    return share(work_.vectors, block_, work_.tiles.vectors_pitch);
  }
  [[nodiscard]] RESIDUA_DEVICE std::byte* messages() const {
    return share(work_.messages, block_ - place(), work_.tiles.messages_pitch);
  }

  template <class Element>
  [[nodiscard]] RESIDUA_DEVICE Element* find(const memory_part& part, std::byte* off_chip) const {
    return reinterpret_cast<Element*>((part.is_on_chip ? on_chip_ : off_chip) + part.offset);
  }
  template <bool FrontOnChip>
  [[nodiscard]] RESIDUA_DEVICE block::detail::chain_memory<F> memory() const {
    const tile_memory& parts = work_.tiles;
    F* const scratch = reinterpret_cast<F*>(on_chip_ + layout::header_bytes);
    return {scratch, FrontOnChip ? scratch + sizes().scratch() : find<F>(parts.front, factors()),
            find<F>(parts.factor, factors()), find<F>(parts.fill, vectors()), find<F>(parts.y, vectors())};
  }

  const block_work<T>& work_;
  std::byte* on_chip_;
  unsigned block_;  // Opaque, so that nothing is carried over from an earlier phase.
  unsigned system_;
  unsigned factor_share_;
  system_view<T> whole_;
  grid_exchange<T> exchange_;
};

}  // namespace residua::batched::detail
