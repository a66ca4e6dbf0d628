// The `Separators` of block/detail/tile/chain.cuh: cyclic reduction of the chains' last knots, a block for
// each.
//
// Number the separators from 1. One whose number is an odd multiple of 2^l is eliminated at level l, and its
// *reach* is 2^l: by then its neighbours are that far away. It first receives the updates of the chain after
// it, and then those of the separators 1, 2, 4, ... away that go before it. A block waits only for what it
// needs, so no level has a barrier. Every chain has at least two knots.
#pragma once

#include <cstdint>

#include <residua/batched/detail/multi_block/grid_exchange.cuh>
#include <residua/batched/detail/multi_block/mailbox.cuh>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/tile/front.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::batched::detail {

// Where the Schur complement that one step sends lies among a system's outboxes, in tiles: a square for the
// coupling, and then a packed triangle for the left neighbour and one for the right. A block's first outbox
// is its chain's, which keeps that last triangle and so has no place for it. The second is its separator's.
struct outbox {
  int coupling;
  int left;
  int right;

  static RESIDUA_HOST_DEVICE constexpr int tiles_per_block(int size) {
    return 2 * size * size + 3 * block::detail::triangle(size);
  }
  static RESIDUA_DEVICE outbox of(int block, bool of_separator, int size) {
    const int triangle = block::detail::triangle(size);
    const int first = block * tiles_per_block(size) + (of_separator ? size * size + triangle : 0);
    return {first, first + size * size, first + size * size + triangle};
  }
};

template <class T, class F>
class separator_tree {
  using warps_group = block::detail::warps_group;
  using fragment = block::detail::fragment<F>;

 public:
  static constexpr bool exist = true;

  // `outboxes` has those of all the system's blocks.
  RESIDUA_DEVICE separator_tree(grid_exchange<T>& exchange, F* outboxes)
      : exchange_(exchange), outboxes_(outboxes) {}

  [[nodiscard]] RESIDUA_DEVICE bool has_left() const { return exchange_.exists(own() - reach()); }
  [[nodiscard]] RESIDUA_DEVICE bool has_right() const { return exchange_.exists(own() + reach()); }
  // Whether this separator is eliminated before the one on the other side of its chain.
  [[nodiscard]] RESIDUA_DEVICE bool goes_first() const { return reach() == 1; }

  // Every tile of a Schur complement is stored as a message, whether or not another block will read it.
  static RESIDUA_DEVICE void store(fragment* place, const fragment& value) { send_fragment(place, value); }

  [[nodiscard]] RESIDUA_DEVICE block::detail::update_targets<F> targets_of_separator() const {
    const outbox own_box = outbox::of(own(), true, size());
    const bool right_is_next = ((own() + 1) & 2 * reach()) == 0;
    return {{tile(own_box.right), true}, {tile(own_box.left), true}, {tile(own_box.coupling)}, right_is_next};
  }
  // The last step of a chain sends what belongs to the separator before it.
  RESIDUA_DEVICE void redirect_end_of_chain(block::detail::update_targets<F>& targets) const {
    const outbox own_box = outbox::of(own(), false, size());
    targets.left.tiles = tile(own_box.left);
    targets.right_is_next = goes_first();
    if (!goes_first()) targets.coupling.tiles = tile(own_box.coupling);
  }

  RESIDUA_DEVICE void send_update_before_chain(int row, F value) const {
    exchange_.send(topic::update_before_chain, row, value);
  }
  // The left neighbour's rows follow the right one's.
  RESIDUA_DEVICE void send_update_of_neighbour(int row, F value) const {
    exchange_.send(topic::update_of_right, row, value);
  }
  RESIDUA_DEVICE void send_solution(int row, F x) const {
    if (exchange_.chains().count > 1) exchange_.send(topic::solution, row, x);
  }

  // Adds to the separator's v, and with `WithTiles` completes its front. Distance 0 stands for the next
  // chain. No barrier.
  template <bool WithTiles>
  RESIDUA_DEVICE void receive_updates(warps_group group, const block::detail::front<F>& knot, F* v) const {
    RESIDUA_UNROLL_BY(1)
    for (int distance = 0; distance < reach(); distance = block::detail::max_of(2 * distance, 1)) {
      const bool of_chain = distance == 0;
      const int before = of_chain ? -1 : own() - distance;
      const int after = own() + (of_chain ? 1 : distance);
      if constexpr (WithTiles) {
        receive_tiles(block::detail::tile_warps::of(group), knot, before, after, of_chain,
                      block::detail::max_of(2 * distance, 1) == reach());
      }
      RESIDUA_UNROLL_BY(1)
      for (int row = group.size - 1 - group.rank; row < exchange_.width(); row += group.size) {
        F updates[2];
        exchange_.receive(
            updates,
            {exchange_.from(before, topic::update_of_right, row),
             exchange_.from(after, of_chain ? topic::update_before_chain : topic::update_of_left, row)});
        v[row] += updates[0] + updates[1];
      }
    }
  }

  // The right neighbour's x and then the left one's. Ends on a barrier.
  RESIDUA_DEVICE void receive_solutions(warps_group group, F* neighbours) const {
    RESIDUA_UNROLL_BY(1)
    for (int row = group.rank; row < exchange_.width(); row += group.size) {
      F x[2];
      exchange_.receive(x, {exchange_.from(own() + reach(), topic::solution, row),
                            exchange_.from(own() - reach(), topic::solution, row)});
      neighbours[row] = x[0];
      neighbours[exchange_.width() + row] = x[1];
    }
    __syncthreads();
  }

  // Replaces the x of the separator's left neighbour by that of the chain's. No barrier.
  RESIDUA_DEVICE void receive_solution_before_chain(warps_group group, F* left) const {
    if (goes_first()) return;
    RESIDUA_UNROLL_BY(1)
    for (int row = group.size - 1 - group.rank; row < exchange_.width(); row += group.size) {
      F x[1];
      exchange_.receive(x, {exchange_.from(own() - 1, topic::solution, row)});
      left[row] = x[0];
    }
  }

  // The system's first failed knot, from each chain's, or `no_knot`. All other knots go before any separator.
  [[nodiscard]] RESIDUA_DEVICE int first_failure(int in_chain, bool is_separator) const {
    constexpr std::uint32_t separators = 1U << 31;
    constexpr int level_shift = 24;
    const chain_partition& chains = exchange_.chains();
    auto turn = static_cast<std::uint32_t>(chains.knots_of(own()).first + in_chain);
    if (is_separator) turn = separators | block::detail::level_of(own()) << level_shift | own();
    turn = ~exchange_.maximum(in_chain == no_knot ? 0 : ~turn);
    if (turn == UINT32_MAX) return no_knot;
    if (turn < separators) return static_cast<int>(turn);
    const block::detail::knot_range failed = chains.knots_of(static_cast<int>(turn % (1U << level_shift)));
    return failed.first + failed.count - 1;
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE int own() const { return exchange_.block(); }
  [[nodiscard]] RESIDUA_DEVICE int reach() const { return (own() + 1) & ~own(); }
  [[nodiscard]] RESIDUA_DEVICE int size() const { return exchange_.width() / block::detail::tile_edge; }
  [[nodiscard]] RESIDUA_DEVICE F* tile(int index) const {
    return outboxes_ + std::ptrdiff_t{index} * block::detail::tile_elements;
  }

  // From the separator `before`, and from `after` or its chain. The last step before the separator's own also
  // brings its couplings.
  RESIDUA_DEVICE void receive_tiles(const block::detail::tile_warps& warps,
                                    const block::detail::front<F>& knot, int before, int after, bool of_chain,
                                    bool is_last) const {
    using block::detail::operator+;
    const bool brings_left = is_last && knot.has_left && !of_chain;
    const bool brings_right = is_last && knot.has_right;
    const outbox from_before = outbox::of(before, true, size());
    const outbox from_after = outbox::of(after, !of_chain, size());
    const auto source = [&](bool is_due, int index) {
      return is_due ? reinterpret_cast<fragment*>(tile(index)) + warps.lane : nullptr;
    };
    RESIDUA_UNROLL_BY(1)
    for (int index = warps.own; index < knot.size * knot.size; index += warps.count) {
      const auto [i, j] = block::detail::square_place::in_square(index, knot.size);
      const int packed = block::detail::triangle(i) + j;
      fragment tiles[4];
      receive_fragments(tiles, {source(j <= i && !of_chain, from_before.right + packed),
                                source(j <= i && exchange_.exists(after), from_after.left + packed),
                                source(brings_right, from_after.coupling + index),
                                source(brings_left, from_before.coupling + index)});
      if (j <= i) warps.store(knot.at(i, j), warps.load(knot.at(i, j)) + (tiles[0] + tiles[1]));
      if (brings_right) warps.store(knot.at(knot.size + i, j), tiles[2]);
      if (brings_left) warps.store(knot.at(2 * knot.size + i, j), tiles[3]);
    }
  }

  grid_exchange<T>& exchange_;
  F* outboxes_;
};

}  // namespace residua::batched::detail
