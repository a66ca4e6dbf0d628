// The exchange between the blocks of a cluster; see block/detail/interfaces.hpp.
//
// A message is one element or vec, stored straight into another block's shared memory, where a counter of
// bytes tells the receiver that all have come. That is several times faster than a cluster barrier.
//
// No buffer is overwritten early. A block sends its total only after a barrier, so by then its threads have
// read the last halo and totals. Nobody sends the next halo before having that total, and totals take two
// buffers in turn.
#pragma once

#include <cstdint>
#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/pcg/streaming_cg.cuh>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

using block::detail::some;

// A transport: it moves the messages. All threads call each of these but `send`.
//
//   prepare(counters, count)            before the first arrival
//   arrive<Releases>(), wait()          the halves of a barrier of the cluster
//   send(block, place, value, counter)  with the addresses that they have in the sender's own shared memory
//   receive(counter, bytes, parity)     `parity` alternates with each use of the counter
template <class X, class T, class = void>
inline constexpr bool is_transport = false;
template <class X, class T>
inline constexpr bool is_transport<
    X, T,
    std::void_t<decltype(X::prepare(nullptr, 0)), decltype(X::template arrive<true>()), decltype(X::wait()),
                decltype(X::send(0, some<T*>(), T{}, nullptr)), decltype(X::receive(nullptr, 0, 0U))>> = true;

inline constexpr int max_cluster_blocks = 16;

template <class T>
struct alignas(16) cluster_inbox {
  T totals[2][block::detail::partial_rows][max_cluster_blocks];
  std::uint64_t counters[4];  // One for each buffer of totals, one for the halo and one for other parts.
};

// Block `block` of `blocks` holds `knots_per_block` knots, or what is left of the system, which is at least
// one. In a vector, knots are `knot_elements` apart.
template <class T, class Transport>
class cluster_exchange {
  static_assert(is_transport<Transport, T>, "the transport lacks a member that is_transport lists");

 public:
  RESIDUA_DEVICE cluster_exchange(cluster_inbox<T>* inbox, int block, int blocks, int knots_per_block,
                                  int state_size, int knot_elements)
      : inbox_(inbox),
        block_(block),
        blocks_(blocks),
        knots_(knots_per_block),
        knot_elements_(knot_elements),
        halo_bytes_((int{block > 0} + int{block + 1 < blocks}) * state_size * static_cast<int>(sizeof(T))) {}

  [[nodiscard]] RESIDUA_DEVICE int blocks() const { return blocks_; }
  [[nodiscard]] RESIDUA_DEVICE block::detail::knot_range own_knots(block::detail::extent /*size*/) const {
    return {block_ * knots_, knots_};
  }
  [[nodiscard]] RESIDUA_DEVICE int vector_pitch(block::detail::extent /*size*/) const {
    return (knots_ + 2) * knot_elements_;
  }

  // A barrier, after which messages may be sent, and may overwrite what the blocks have written before.
  RESIDUA_DEVICE void open() const {
    prepare();
    __syncthreads();
    Transport::template arrive<true>();
    Transport::wait();
  }

  // The same in halves and without that ordering, which is cheaper. A barrier of the block must lie between.
  RESIDUA_DEVICE void begin_opening() const {
    prepare();
    Transport::template arrive<false>();
  }
  static RESIDUA_DEVICE void end_opening() { Transport::wait(); }

  // No block may exit while a message to or from it is under way.
  static RESIDUA_DEVICE void begin_closing() { Transport::template arrive<false>(); }
  static RESIDUA_DEVICE void end_closing() { Transport::wait(); }

  // A block's first and last knots are its neighbours' halos.
  RESIDUA_DEVICE void send_if_halo(int own_knot, T* place, T value) const {
    if (own_knot == 0 && block_ > 0)
      Transport::send(block_ - 1, place + knots_ * knot_elements_, value, counter_of(halo));
    if (own_knot == knots_ - 1 && block_ + 1 < blocks_)
      Transport::send(block_ + 1, place - knots_ * knot_elements_, value, counter_of(halo));
  }

  // For a v without padding that is visible to the block, which has several knots and a thread for each
  // element of two.
  RESIDUA_DEVICE void exchange_halo(T* v) {
    const bool is_first = group_.rank < knot_elements_;
    if (group_.rank < 2 * knot_elements_ && (is_first || block_ + 1 < blocks_)) {
      T* place = v + group_.rank + (is_first ? 0 : (knots_ - 2) * knot_elements_);
      send_if_halo(is_first ? 0 : knots_ - 1, place, *place);
    }
    await_halo();
  }

  RESIDUA_DEVICE void await_halo() { await(halo, halo_bytes_); }

  // For any other data. Totals must be exchanged between two waits for parts, as between two for the halo.
  template <class Part>
  RESIDUA_DEVICE void send_part(int block, Part* place, const Part& value) const {
    Transport::send(block, place, value, counter_of(parts));
  }
  RESIDUA_DEVICE void await_parts(int bytes) { await(parts, bytes); }

  template <int Count>
  RESIDUA_DEVICE void add_up(T (&totals)[Count]) {
    const auto& received = all_gather(totals);
    RESIDUA_UNROLL
    for (int row = 0; row < Count; ++row) {
      T terms[max_cluster_blocks];
      block::detail::load_vecs<16 / sizeof(T)>(terms, received[row]);
      totals[row] = block::detail::tree_sum<0, max_cluster_blocks>(terms);
    }
  }

  template <int Count>
  RESIDUA_DEVICE void join_norms(T (&norms)[Count]) {
    constexpr int quarter = block::detail::warp_size / 4;
    const auto& received = all_gather(norms);
    const T* row = received[block::detail::min_of(group_.lane() / quarter, Count - 1)];
    block::detail::square_sum<T> partial;
    RESIDUA_UNROLL
    for (int i = 0; i < max_cluster_blocks; i += quarter) partial.add(row[i + group_.lane() % quarter]);
    const T norm = block::detail::lane_sum<quarter>(partial).root();
    RESIDUA_UNROLL
    for (int i = 0; i < Count; ++i) norms[i] = __shfl_sync(block::detail::all_lanes, norm, i * quarter);
  }

  RESIDUA_DEVICE T minimum(T value) {
    const T* received = all_gather<1>({value})[0];
    RESIDUA_UNROLL_BY(1)
    for (int block = 0; block < blocks_; ++block) value = block::detail::min_of(value, received[block]);
    return value;
  }

 private:
  // Each has a bit of `phases_`, and the bits above those count the exchanges of totals.
  static constexpr unsigned halo = 0;
  static constexpr unsigned parts = 1;
  static constexpr unsigned totals_shift = 2;

  [[nodiscard]] RESIDUA_DEVICE std::uint64_t* counter_of(unsigned kind) const {
    return &inbox_->counters[2 + kind];
  }

  RESIDUA_DEVICE void prepare() const {
    T* totals = &inbox_->totals[0][0][0];
    RESIDUA_UNROLL_BY(1)
    for (int i = group_.rank; i < static_cast<int>(sizeof inbox_->totals / sizeof *totals);
         i += group_.size) {
      if (i % max_cluster_blocks >= blocks_) totals[i] = 0;  // For absent blocks.
    }
    Transport::prepare(inbox_->counters, 4);
  }

  RESIDUA_DEVICE void await(unsigned kind, int bytes) {
    Transport::receive(counter_of(kind), bytes, phases_ >> kind & 1);
    phases_ ^= 1U << kind;
  }

  // Sends this block's values to every block, itself included, and returns everyone's by row.
  template <int Count>
  RESIDUA_DEVICE const auto& all_gather(const T (&values)[Count]) {
    const unsigned buffer = phases_ >> totals_shift & 1;
    std::uint64_t* counter = &inbox_->counters[buffer];
    if (group_.rank < blocks_) {
      RESIDUA_UNROLL
      for (int row = 0; row < Count; ++row)
        Transport::send(group_.rank, &inbox_->totals[buffer][row][block_], values[row], counter);
    }
    Transport::receive(counter, Count * blocks_ * static_cast<int>(sizeof(T)),
                       phases_ >> (totals_shift + 1) & 1);
    phases_ += 1U << totals_shift;
    return inbox_->totals[buffer];
  }

  block::detail::block_group group_;
  cluster_inbox<T>* inbox_;
  int block_;
  int blocks_;
  int knots_;
  int knot_elements_;
  int halo_bytes_;
  unsigned phases_ = 0;
};

}  // namespace residua::batched::detail
