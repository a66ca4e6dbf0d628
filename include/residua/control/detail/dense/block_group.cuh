// The group of matrix.hpp on the GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/control/detail/dense/member_threads.cuh>
#include <residua/control/detail/dense/small_team.cuh>
#include <residua/control/detail/dense/tile_team.cuh>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// N and M are the padded states and inputs, or 0 where those are known only at run time.
template <int N, int M>
class block_group {
  static constexpr int lanes = block::detail::warp_size;
  static constexpr bool has_small_knots = block_plan::fits_registers(N, M);
  using team = std::conditional_t<has_small_knots, small_team<N / tile_edge, M / tile_edge>, tile_team>;

 public:
  using storage = by_tiles;
  static constexpr int states = N;
  static constexpr int inputs = M;

  RESIDUA_DEVICE explicit block_group(const member_threads& threads) : threads_(threads) {}

  [[nodiscard]] RESIDUA_DEVICE const placement& where() const { return threads_.header().member; }

  template <class Work>
  RESIDUA_DEVICE void with_fixed_sizes(Work work) const {
    if constexpr (N == 0 || M == 0) {
      const layout s = where().size;
      if (s.n == 8 && s.m == 8) return work(block_group<8, 8>(threads_));
      if (s.n == 16 && s.m == 8) return work(block_group<16, 8>(threads_));
      if (s.n == 16 && s.m == 16) return work(block_group<16, 16>(threads_));
    }
    work(*this);
  }

  template <class Visit>
  RESIDUA_DEVICE void for_each(int count, Visit visit) const {
    RESIDUA_UNROLL_BY(1)
    for (int i = threads_.rank(); i < count; i += threads_.size()) visit(i);
    threads_.sync();
  }
  template <class Visit>
  RESIDUA_DEVICE void for_each(int knots, int width, Visit visit) const {
    for_each(knots * width, [&](int index) {
      const auto at = block::detail::square_place::in_square(index, width);
      visit(at.row, at.column);
    });
  }

  // A warp takes four columns, with eight lanes for each.
  template <class Term, class Finish>
  RESIDUA_DEVICE void sum_columns(int knots, int width, Term term, Finish finish) const {
    const int lane = threads_.lane();
    RESIDUA_UNROLL_BY(1)
    for (int first = 4 * threads_.warp(); first < width; first += 4 * threads_.warps()) {
      const int i = first + lane / 8;
      decltype(term(0, 0)) sum{};
      RESIDUA_UNROLL_BY(4)
      for (int k = lane % 8; k < knots; k += 8) sum = sum + term(k, i);
      sum = block::detail::lane_sum<8>(sum);
      if (lane % 8 == 0) finish(i, sum);
    }
    threads_.sync();
  }

  // A warp takes the same tile of several knots, whose loads are under way together and share most of their
  // arithmetic.
  template <class Entry>
  [[nodiscard]] RESIDUA_DEVICE int fill_knots(int count, const tile_matrix& A, int step, Entry entry) const {
    using block::detail::square_place;
    constexpr int together = 4;
    const tile_warps warp{threads_.lane(), 0, 1};
    const int across = A.columns / tile_edge, tiles = A.rows / tile_edge * across;
    int first_fault = count;
    RESIDUA_UNROLL_BY(1)
    for (int task = threads_.warp(); task < tiles * ceil_div(count, together); task += threads_.warps()) {
      const auto [run, tile] = square_place::in_square(task, tiles);
      const square_place at = square_place::in_square(tile, across);
      const int i = at.row * tile_edge + warp.row(), j = at.column * tile_edge + warp.column();
      fragment found[together];
      RESIDUA_UNROLL
      for (int ahead = 0; ahead < together; ++ahead) {
        const int k = min_of(run * together + ahead, count - 1);
        found[ahead] = {{entry(k, i, j), entry(k, i, j + 1)}};
      }
      RESIDUA_UNROLL
      for (int ahead = 0; ahead < together; ++ahead) {
        const int k = min_of(run * together + ahead, count - 1);
        if (!is_finite(found[ahead].element[0]) || !is_finite(found[ahead].element[1]))
          first_fault = min_of(first_fault, k);
        store_tile(warp, A.shifted(std::ptrdiff_t{k} * step), at.row * tile_edge, at.column * tile_edge,
                   found[ahead]);
      }
    }
    return first_fault;
  }

  // A record is copied into registers, and only the words that change go back. Of the others, the compiler
  // loads only those that are used.
  template <class Record, class Visit>
  RESIDUA_DEVICE void for_each_record(Record* all, int count, Visit visit) const {
    for_each(count, [&](int index) {
      std::uint64_t* const place = first_word(all, index);
      std::uint64_t before[words_in<Record>], after[words_in<Record>];
      RESIDUA_UNROLL
      for (int i = 0; i < words_in<Record>; ++i) before[i] = place[i * lanes];
      Record own;
      memcpy(&own, before, sizeof own);
      visit(own);
      memcpy(after, &own, sizeof own);
      RESIDUA_UNROLL
      for (int i = 0; i < words_in<Record>; ++i) {
        if (after[i] != before[i]) place[i * lanes] = after[i];
      }
    });
  }
  template <class Record>
  static RESIDUA_DEVICE void put_record(Record* all, int index, const Record& own) {
    std::uint64_t words[words_in<Record>];
    memcpy(words, &own, sizeof own);
    RESIDUA_UNROLL
    for (int i = 0; i < words_in<Record>; ++i) first_word(all, index)[i * lanes] = words[i];
  }

  template <class Visit>
  RESIDUA_DEVICE void for_each_knot(int count, Visit visit) const {
    share_out(count, !has_small_knots && threads_.header().has_few_knots, visit);
    threads_.sync();
  }
  template <class Visit>
  RESIDUA_DEVICE void for_each_segment(int count, Visit visit) const {
    share_out(count, count <= (has_small_knots ? 1 : threads_.blocks()), visit);
    threads_.sync();
  }
  [[nodiscard]] RESIDUA_DEVICE bool is_staged() const { return threads_.header().is_staged; }
  [[nodiscard]] RESIDUA_DEVICE int scratch_of(int segment) const { return segment / threads_.blocks(); }

  template <class Tally>
  [[nodiscard]] RESIDUA_DEVICE Tally combine(const Tally& own) const {
    return sum_over(threads_, own);
  }

 private:
  template <class Record>
  static constexpr int words_in = sizeof(Record) / sizeof(std::uint64_t);

  // The words of a warp's records are interleaved, so that its loads are coalesced.
  template <class Record>
  static RESIDUA_DEVICE std::uint64_t* first_word(Record* all, int index) {
    static_assert(sizeof(Record) % sizeof(std::uint64_t) == 0 && records_interleaved == lanes);
    return reinterpret_cast<std::uint64_t*>(all + (index & -lanes)) + (index & (lanes - 1));
  }

  template <class Visit>
  RESIDUA_DEVICE void share_out(int count, bool by_blocks, Visit visit) const {
    const auto own_warp = [&] { return by_blocks ? 0 : threads_.warp_in_block; };
    RESIDUA_UNROLL_BY(1)
    for (int i = own_warp() * threads_.blocks() + threads_.header().own_block; i < count;
         i += by_blocks ? threads_.blocks() : threads_.warps())
      visit(team({threads_.lane(), by_blocks ? threads_.warp_in_block : 0,
                  by_blocks ? threads_.header().warps : 1}),
            i);
  }

  member_threads threads_;
};

}  // namespace residua::control::detail
