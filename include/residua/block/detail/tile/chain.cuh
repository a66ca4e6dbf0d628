// Block Cholesky in the plain order, on tiles: the order with the least work. One block takes a *chain* of
// consecutive knots. With D(j) = S(j, j):
//
//   factor, j rising      D(j) = G G'     W = S(j + 1, j) G^-T     D(j + 1) -= W W'
//   forward, j rising     y(j) = G^-1 v(j)     v(j + 1) -= W y(j)
//   backward, j falling   v(j) = G^-T (y(j) - W' v(j + 1))
//
// Where several blocks share a system, the last knot of each chain is a *separator*, and goes after all the
// others. Each knot then also has a left neighbour, the separator before its chain. `Separators` carries what
// passes between the blocks.
//
// The factor has the type F, which may be wider than that of S.
#pragma once

#include <cstddef>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/simt/prefetch.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/block/detail/tile/front.cuh>
#include <residua/block/detail/tile/front_substitution.cuh>
#include <residua/block/detail/tile/load_front.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::block::detail {

// The elements of F in each part of a `chain_memory`.
struct chain_sizes {
  int tiles;  // Across a knot.
  int knots;
  bool has_left;

  static RESIDUA_HOST_DEVICE constexpr chain_sizes of(extent size, bool has_left = false) {
    return {ceil_div(size.state_size, tile_edge), size.knots, has_left};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int padded_n() const { return tiles * tile_edge; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int per_knot() const {
    return detail::front<float>::packed_tiles(tiles, has_left) * tile_elements;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t scratch() const {
    return tile_elements + 3 * static_cast<std::size_t>(padded_n());
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t front() const {
    return static_cast<std::size_t>(detail::front<float>::tiles(tiles, has_left)) * tile_elements;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t factor() const {
    return static_cast<std::size_t>(knots - 1) * per_knot();
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t fill() const {
    return has_left ? static_cast<std::size_t>(tiles * tiles + triangle(tiles)) * tile_elements : 0;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t y() const {
    return static_cast<std::size_t>(knots) * padded_n();
  }
};

// All are 16-byte aligned. `front` and `factor` last from the factorisation to the solves.
template <class F>
struct chain_memory {
  F* scratch;  // In shared memory: a tile, the two neighbours' vectors, and one between two steps.
  F* front;    // Of the knot under way, and in the end the last knot's part of the factor.
  F* factor;   // The packed fronts of the other knots.
  F* fill;     // The next knot's left coupling, and the sum of the updates of the left neighbour's D.
  F* y;
};

// The `Separators` of a chain that is the whole system. See batched/detail/multi_block/separator_tree.cuh.
struct no_separators {
  static constexpr bool exist = false;

  template <class F>
  static RESIDUA_DEVICE void store(fragment<F>* place, const fragment<F>& value) {
    *place = value;
  }
};

// A `Factorisation`. `PaddedN` is the state size or up to 7 more, or 0 if that is known only at run time.
template <class T, class F, int PaddedN, class Separators = no_separators>
class chain {
 public:
  static constexpr int padded_n = PaddedN;
  static constexpr bool caller_factors = true;
  static constexpr bool fuses_forward = true;
  static constexpr bool gains_by_parking = true;

  // `own` is the chain's knots in the system. v has those knots, unpadded.
  RESIDUA_DEVICE chain(int state_size, knot_range own, const chain_memory<F>& memory, T* v,
                       Separators separators = {})
      : n_(state_size), own_(own), memory_(memory), v_(v), separators_(separators) {}

  [[nodiscard]] RESIDUA_DEVICE T* vector() const { return v_; }
  RESIDUA_DEVICE void begin_row(int row, T value) const { v_[row] = value; }

  // With the forward substitution of sign * b, which has the chain's knots. The inputs must be visible to the
  // block. Ends on a barrier.
  template <class Group>
  RESIDUA_DEVICE void factor(Group group, const T* S, T sign, const T* b) const {
    sweep_forward</*Factors=*/true>(group, {S + own_.first * strip_elements(), n_, sign}, b);
  }

  template <class Group>
  RESIDUA_DEVICE void factor_only(Group group, const T* S, T sign) const {
    factor(group, S, sign, nullptr);
  }

  // The first in the order of elimination. The whole block makes the call.
  [[nodiscard]] RESIDUA_DEVICE int failed_knot() const {
    int failed = no_knot;
    if (eliminated(last()).has_failed(n_)) {
      RESIDUA_UNROLL_BY(1)
      for (failed = 0; !eliminated(failed).has_failed(n_);) ++failed;
    }
    if constexpr (Separators::exist) return separators_.first_failure(failed, failed == last());
    return failed;
  }

  template <class Group>
  RESIDUA_DEVICE void forward(Group group) const {
    forward(group, 1, v_);
  }
  template <class Group>
  RESIDUA_DEVICE void forward(Group group, T sign, const T* b) const {
    sweep_forward</*Factors=*/false>(group, {nullptr, n_, sign}, b);
  }

  template <class Group>
  RESIDUA_DEVICE void backward(Group group) const {
    backward(group, v_);
  }
  // The same into another vector, which may keep all of F's digits.
  template <class Group, class Element>
  RESIDUA_DEVICE void backward(Group group, Element* v) const {
    const tile_warps warps = tile_warps::of(group);
    if constexpr (Separators::exist) separators_.receive_solutions(group, neighbours());
    RESIDUA_UNROLL_BY(1)
    for (int j = last(); j >= 0; --j) {
      const front<F> knot = eliminated(j);
      prefetch_factor(group, j - 1);
      // t = y(j) - Wr' v(right) - Wl' v(left)
      minus_transposed_couplings<in_flight>(warps, knot, y(j), neighbours(),
                                            [&](int row, F t) { intermediate()[row] = t; });
      __syncthreads();
      // v(j) = G^-T t, which is the next knot's v(right).
      times_transposed_inverse<in_flight>(warps, knot, intermediate(), [&](int row, F x) {
        if constexpr (Separators::exist) {
          if (j == last()) separators_.send_solution(row, x);
        }
        neighbours()[row] = x;
        if (row < n_) v[j * n_ + row] = static_cast<Element>(x);
      });
      if constexpr (Separators::exist) {
        if (j == last()) separators_.receive_solution_before_chain(group, neighbours() + sizes().padded_n());
      }
      __syncthreads();
    }
  }

 private:
  static constexpr int in_flight = PaddedN > 0 ? min_of(ceil_div(PaddedN, tile_edge), 5) : 5;

  [[nodiscard]] RESIDUA_DEVICE chain_sizes sizes() const {
    return chain_sizes::of({PaddedN > 0 ? PaddedN : n_, own_.count}, Separators::exist && own_.first > 0);
  }
  [[nodiscard]] RESIDUA_DEVICE int last() const { return own_.count - 1; }
  [[nodiscard]] RESIDUA_DEVICE int strip_elements() const { return 3 * n_ * n_; }

  [[nodiscard]] RESIDUA_DEVICE F* inverse() const { return memory_.scratch; }
  [[nodiscard]] RESIDUA_DEVICE F* intermediate() const { return inverse() + tile_elements; }
  [[nodiscard]] RESIDUA_DEVICE F* neighbours() const { return intermediate() + sizes().padded_n(); }
  [[nodiscard]] RESIDUA_DEVICE F* y(int j) const { return memory_.y + j * sizes().padded_n(); }

  // Knot j while it is in the front.
  [[nodiscard]] RESIDUA_DEVICE front<F> under_way(int j) const {
    front<F> knot{memory_.front, sizes().tiles, j < last(), sizes().has_left};
    if constexpr (Separators::exist) {
      knot.has_right = j < last() || separators_.has_right();
      knot.has_left = j < last() ? knot.has_left : separators_.has_left();
    }
    return knot;
  }
  // Afterwards. The last knot stays in the front.
  [[nodiscard]] RESIDUA_DEVICE front<F> eliminated(int j) const {
    front<F> knot = under_way(j);
    knot.base = j < last() ? memory_.factor + j * std::ptrdiff_t{sizes().per_knot()} : memory_.front;
    knot.is_packed = j < last();
    return knot;
  }

  // Wider knots keep enough loads in flight by themselves: on an H100, prefetching slows 36 states by 10%.
  [[nodiscard]] RESIDUA_DEVICE bool prefetches() const { return sizes().tiles <= 3; }

  template <class Group>
  RESIDUA_DEVICE void prefetch_strip(Group group, int j, const T* entries) const {
    if (prefetches() && j <= last())
      prefetch_to_l2(entries, strip_elements(), group.size - 1 - group.rank, group.size);
  }

  template <class Group>
  RESIDUA_DEVICE void prefetch_factor(Group group, int j) const {
    if (prefetches() && j >= 0 && j < last())
      prefetch_to_l2(eliminated(j).base, sizes().per_knot(), group.size - 1 - group.rank, group.size);
  }

  // The forward substitution of sign * b. With `Factors`, each knot is factored just before its step. The
  // right neighbour's vector becomes the next knot's v, and the left one's sums that separator's updates.
  template <bool Factors, class Group>
  RESIDUA_DEVICE void sweep_forward(Group group, signed_strip<T> strip, const T* b) const {
    RESIDUA_UNROLL_BY(1)
    for (int j = 0; j <= last(); ++j) {
      group = group.with_opaque_rank();
      const tile_warps warps = tile_warps::of(group);
      const front<F> knot = Factors ? under_way(j) : eliminated(j);
      const auto entry_of_b = [&](int row) { return row < n_ && b != nullptr ? b[j * n_ + row] : T(0); };
      const int first_row = group.size - 1 - group.rank;
      const T first_entry = entry_of_b(first_row);  // It is under way with the strip.
      if constexpr (Factors) {
        assemble(warps, j, knot, strip);
        strip.entries += strip_elements();
        prefetch_strip(group, j + 1, strip.entries);
      } else {
        prefetch_factor(group, j + 1);
      }
      add_to_v(j, first_row, group.size,
               [&](int row) { return strip.sign * (row == first_row ? first_entry : entry_of_b(row)); });
      if constexpr (Separators::exist) {
        if (Factors && j == last()) __syncthreads();  // Other warps receive a tile than loaded it.
        if (j == last()) separators_.template receive_updates<Factors>(group, knot, neighbours());
      }
      __syncthreads();
      if constexpr (Factors) eliminate(warps, knot, n_, inverse(), [] { __syncthreads(); });
      if (Factors && j < last()) pack(warps.reversed(), eliminated(j), knot);

      // y(j) = G^-1 v(j)
      times_inverse<in_flight>(warps, knot, neighbours(),
                               [&](int row, F value) { y(j)[row] = intermediate()[row] = value; });
      __syncthreads();
      // D(right) -= Wr Wr'     D(left) -= Wl Wl'     S(left, right) = -Wl Wr'
      if constexpr (Factors) update_matrix(warps, j, knot);
      update_v(warps.reversed(), j, knot);
      __syncthreads();
    }
  }

  // v(j) = entry(row), on top of what the knot before has left there.
  template <class Entry>
  RESIDUA_DEVICE void add_to_v(int j, int first_row, int threads, Entry entry) const {
    RESIDUA_UNROLL_BY(1)
    for (int row = first_row; row < sizes().padded_n(); row += threads)
      neighbours()[row] = static_cast<F>(entry(row)) + (j > 0 ? neighbours()[row] : F(0));
  }

  RESIDUA_DEVICE void update_matrix(const tile_warps& warps, int j, const front<F>& knot) const {
    const auto store = [](fragment<F>* place, const fragment<F>& value) { Separators::store(place, value); };
    if (knot.has_right || knot.has_left) update_neighbours(warps, knot, targets(j), store);
  }

  // The front of knot j, on top of what the knot before has left there.
  RESIDUA_DEVICE void assemble(const tile_warps& warps, int j, const front<F>& knot,
                               const signed_strip<T>& strip) const {
    load_front<in_flight>(warps, knot, strip, j > 0, j < last());
    if constexpr (Separators::exist) {
      if (!sizes().has_left) return;
      if (j == 0) {
        load_left<in_flight>(warps.reversed(), knot, strip);
      } else if (j < last() || separators_.goes_first()) {
        copy_tiles(warps.reversed(), knot.left(), memory_.fill, knot.size * knot.size);
      }
    }
  }

  [[nodiscard]] RESIDUA_DEVICE update_targets<F> targets([[maybe_unused]] int j) const {
    update_targets<F> own{{memory_.front}, {}, {}};
    if constexpr (Separators::exist) {
      if (j == last()) return separators_.targets_of_separator();
      if (!sizes().has_left) return own;
      F* const left = memory_.fill + sizes().tiles * sizes().tiles * tile_elements;
      own.left = {left, true, j > 0 ? left : nullptr};
      own.coupling = {memory_.fill};
      if (j + 1 == last()) separators_.redirect_end_of_chain(own);
    }
    return own;
  }

  // v(right) -= Wr y(j)     v(left) -= Wl y(j)
  RESIDUA_DEVICE void update_v(const tile_warps& warps, int j, const front<F>& knot) const {
    const int width = sizes().padded_n();
    const auto so_far = [&](int row) {
      return row >= width && j > 0 && j < last() ? neighbours()[row] : F(0);
    };
    minus_couplings<in_flight>(warps, knot, intermediate(), so_far, [&](int row, F value) {
      if constexpr (Separators::exist) {
        if (j == last()) return separators_.send_update_of_neighbour(row, value);
        if (j + 1 == last() && row >= width) return separators_.send_update_before_chain(row - width, value);
      }
      neighbours()[row] = value;
    });
  }

  int n_;
  knot_range own_;
  chain_memory<F> memory_;
  T* v_;
  Separators separators_;
};

}  // namespace residua::block::detail
