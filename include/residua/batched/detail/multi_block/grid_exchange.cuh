// The exchange of a CG state whose system is split into chains, one for each block of a cooperative grid.
//
// A *round* ends when all blocks have added up some totals. A letter's stamp is the number of its round,
// counted over all launches. A block sends to each place at most once in a round, and has read what the
// others sent before it posts its totals, so no letter is overwritten unread. The totals themselves alternate
// between two places, as a block can be one round ahead of another.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/batched/detail/multi_block/chain_partition.hpp>
#include <residua/batched/detail/multi_block/mailbox.cuh>
#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// The vectors of one knot that a block sends.
enum class topic : std::uint8_t {
  first_knot,
  last_knot,
  solution,
  update_before_chain,
  update_of_right,
  update_of_left,  // It follows the right's, so a row past the end of that is one of these.
  count
};

template <class T>
class grid_exchange {
  static constexpr int max_totals = 4;
  static constexpr int header = 2 + 2 * max_totals;  // The count of rounds, a gap, and the totals.

 public:
  static constexpr std::size_t result_bytes = max_totals * sizeof(double);

  // The letters that each block needs, for vectors of `width` elements.
  static RESIDUA_HOST_DEVICE constexpr int letters_per_block(int width) {
    return header + static_cast<int>(topic::count) * width;
  }

  // `letters` has those of all the system's blocks. With one block it is not used. `results` is
  // `result_bytes` of shared memory.
  RESIDUA_DEVICE grid_exchange(chain_partition chains, int block, int state_size, int width, letter* letters,
                               void* results)
      : chains_(chains),
        block_(block),
        n_(state_size),
        width_(width),
        letters_(letters),
        results_(results),
        stamp_(chains.count > 1 ? *last_round() + 1 : 0) {}

  [[nodiscard]] RESIDUA_DEVICE const chain_partition& chains() const { return chains_; }
  [[nodiscard]] RESIDUA_DEVICE int block() const { return block::detail::opaque(block_); }
  [[nodiscard]] RESIDUA_DEVICE bool exists(int block) const {
    return static_cast<unsigned>(block) < static_cast<unsigned>(chains_.count);
  }
  [[nodiscard]] RESIDUA_DEVICE int width() const { return width_; }

  [[nodiscard]] RESIDUA_DEVICE block::detail::knot_range own_knots(block::detail::extent /*size*/) const {
    return chains_.knots_of(block_);
  }
  [[nodiscard]] RESIDUA_DEVICE int vector_pitch(block::detail::extent /*size*/) const {
    return (chains_.longest() + 2) * n_;
  }

  template <class Value>
  RESIDUA_DEVICE void send(topic about, int row, Value value) const {
    place(block(), about, row)->send(value, stamp_);
  }
  // Null where there is no such block.
  [[nodiscard]] RESIDUA_DEVICE letter* from(int block, topic about, int row) const {
    return exists(block) ? place(block, about, row) : nullptr;
  }
  template <class Value, int Count>
  RESIDUA_DEVICE void receive(Value (&values)[Count], letter* const (&letters)[Count]) const {
    letter::receive(values, letters, stamp_);
  }

  // Follows a barrier.
  template <class Value>
  RESIDUA_DEVICE void exchange_halo(Value* v) const {
    if (chains_.count == 1) return;
    Value* const after = v + own_knots({}).count * n_;
    RESIDUA_UNROLL_BY(1)
    for (auto row = static_cast<int>(threadIdx.x); row < n_; row += static_cast<int>(blockDim.x)) {
      send(topic::first_knot, row, v[row]);
      send(topic::last_knot, row, after[row - n_]);
      Value halo[2];
      receive(halo, {from(block_ - 1, topic::last_knot, row), from(block_ + 1, topic::first_knot, row)});
      v[row - n_] = halo[0];
      after[row] = halo[1];
    }
    __syncthreads();
  }

  template <class Value, int Count>
  RESIDUA_DEVICE void add_up(Value (&totals)[Count]) {
    end_round(totals, [](Value total) { return total; }, [](Value sum) { return sum; });
  }

  RESIDUA_DEVICE void join_norms(T (&norms)[4]) {
    const auto square = [](T norm) { return block::detail::square_of(norm); };
    end_round(norms, square, [](const block::detail::square_sum<T>& squares) { return squares.root(); });
  }

  // For a launch that has sent letters, and adds nothing up. Begins with a barrier.
  RESIDUA_DEVICE void end_round() { maximum(0); }

  // Begins with a barrier.
  RESIDUA_DEVICE std::uint32_t maximum(std::uint32_t own) {
    __syncthreads();
    std::uint32_t values[] = {own};
    end_round(
        values, [](std::uint32_t value) { return largest{value}; }, [](largest all) { return all.value; });
    return values[0];
  }

 private:
  static RESIDUA_DEVICE int lane() { return static_cast<int>(threadIdx.x) % block::detail::warp_size; }
  [[nodiscard]] RESIDUA_DEVICE letter* of_block(int block) const {
    return letters_ + block * letters_per_block(width_);
  }
  [[nodiscard]] RESIDUA_DEVICE letter* place(int block, topic about, int row) const {
    return letters_ + (block * letters_per_block(width_) + header + static_cast<int>(about) * width_ + row);
  }
  [[nodiscard]] RESIDUA_DEVICE std::uint32_t* last_round() const {
    return reinterpret_cast<std::uint32_t*>(of_block(block_));
  }

  struct largest {
    std::uint32_t value;
    RESIDUA_DEVICE largest operator+(largest other) const {
      return {block::detail::max_of(value, other.value)};
    }
  };

  // Each total becomes finish(the sum of term(each block's)). A barrier has passed since the last round. One
  // warp does it, a quarter for each total, as a line that many poll is slow to change.
  template <class Value, int Count, class Term, class Finish>
  RESIDUA_DEVICE void end_round(Value (&totals)[Count], Term term, Finish finish) {
    if (chains_.count == 1) return;
    constexpr int quarter = block::detail::warp_size / max_totals;
    constexpr int in_flight = 4;
    auto* const results = static_cast<Value*>(results_);
    if (block::detail::row_of_warps().warp() == 0) {
      const int which = lane() / quarter;
      const int place = 2 + static_cast<int>(stamp_ % 2) * max_totals + which;
      Value own = totals[0];
      RESIDUA_UNROLL
      for (int i = 1; i < Count; ++i) own = block::detail::select(which == i, totals[i], own);
      // All four are sent, so that none keeps a stamp until the count comes round to it again.
      if (lane() % quarter == 0) of_block(block_)[place].send(own, stamp_);
      decltype(term(own)) sum{};
      RESIDUA_UNROLL_BY(1)
      for (int first = 0; first < chains_.count; first += in_flight * quarter) {
        letter* letters[in_flight];
        Value received[in_flight];
        RESIDUA_UNROLL
        for (int i = 0; i < in_flight; ++i) {
          const int other = first + i * quarter + lane() % quarter;
          letters[i] = exists(other) && which < Count ? of_block(other) + place : nullptr;
        }
        receive(received, letters);
        RESIDUA_UNROLL
        for (const Value value : received) sum = sum + term(value);
      }
      __syncwarp();
      const Value result = finish(block::detail::lane_sum<quarter>(sum));
      if (lane() % quarter == 0) results[which] = result;
      if (lane() == 0) *last_round() = stamp_;
    }
    __syncthreads();
    RESIDUA_UNROLL
    for (int i = 0; i < Count; ++i) totals[i] = results[i];
    ++stamp_;
  }

  chain_partition chains_;
  int block_;
  int n_;
  int width_;
  letter* letters_;
  void* results_;
  std::uint32_t stamp_;
};

}  // namespace residua::batched::detail
