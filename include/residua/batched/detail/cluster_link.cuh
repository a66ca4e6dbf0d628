// The link of block/detail/resident_engine.cuh between the blocks of a cluster.
//
// A message is one element, stored straight into another block's shared memory, where a counter of bytes
// tells the receiver that all have come. That is several times faster than a cluster barrier. The fabric
// moves the messages:
//
//   open(counters, count)             prepare the counters, and wait until every block has
//   send(block, place, value, counter)  with the addresses that they have in the sender's own shared memory
//   receive(counter, bytes, parity)   by all threads; `parity` alternates with each use of the counter
//
// No buffer is overwritten early. A block sends its total only after a barrier, so by then its threads have
// read the last edges and totals. Nobody sends the next edges before having that total, and totals take two
// buffers in turn.
#pragma once

#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/block/detail/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

inline constexpr int most_cluster_blocks = 16;

template <class T>
struct alignas(16) cluster_mailbox {
  T totals[2][3][most_cluster_blocks];
  std::uint64_t counters[3];  // One for each buffer of totals, and one for the edges.
};

// Block `block` of `blocks` holds `knots_per_block` knots, or what is left of the system, which is at least
// one.
template <class T, class Plan, class Fabric>
class cluster_link {
  static constexpr int knot_elements = Plan::get().knot_packets() * Plan::get().packet_size();

 public:
  RESIDUA_DEVICE cluster_link(cluster_mailbox<T>* mailbox, int block, int blocks, int knots_per_block,
                              int state_size)
      : mailbox_(mailbox),
        block_(block),
        blocks_(blocks),
        knots_(knots_per_block),
        edge_bytes_((int{block > 0} + int{block + 1 < blocks}) * state_size * static_cast<int>(sizeof(T))) {}

  [[nodiscard]] RESIDUA_DEVICE block::detail::knot_range own_knots(block::detail::extent /*size*/) const {
    return {block_ * knots_, knots_};
  }

  RESIDUA_DEVICE void open() const {
    T* totals = &mailbox_->totals[0][0][0];
    for (int i = team_.rank; i < 2 * 3 * most_cluster_blocks; i += team_.size)
      totals[i] = 0;  // For absent blocks.
    Fabric::open(mailbox_->counters, 3);
  }

  // A block's first and last knots are its neighbours' pads.
  RESIDUA_DEVICE void send_if_edge(int own_knot, T* place, T value) const {
    if (own_knot == 0 && block_ > 0)
      Fabric::send(block_ - 1, place + knots_ * knot_elements, value, edge_counter());
    if (own_knot == knots_ - 1 && block_ + 1 < blocks_)
      Fabric::send(block_ + 1, place - knots_ * knot_elements, value, edge_counter());
  }

  // Products and exchanges of totals alternate, so one count serves both.
  RESIDUA_DEVICE void await_edges() const { Fabric::receive(edge_counter(), edge_bytes_, exchanges_ & 1); }

  template <int Count>
  RESIDUA_DEVICE void add_up(T (&totals)[Count]) {
    const auto& received = exchange(totals);
    RESIDUA_UNROLL
    for (int row = 0; row < Count; ++row) {
      T terms[most_cluster_blocks];
      block::detail::load_words<16 / sizeof(T)>(terms, received[row]);
      totals[row] = block::detail::tree_sum<0, most_cluster_blocks>(terms);
    }
  }

  RESIDUA_DEVICE void join_norms(T (&norms)[3]) {
    constexpr int quarter = block::detail::warp_size / 4;
    const auto& received = exchange(norms);
    const T* row = received[block::detail::smaller(team_.lane() / quarter, 2)];
    block::detail::square_sum<T> share;
    RESIDUA_UNROLL
    for (int i = 0; i < most_cluster_blocks; i += quarter) share.add(row[i + team_.lane() % quarter]);
    const T norm = block::detail::lane_sum<quarter>(share).root();
    RESIDUA_UNROLL
    for (int i = 0; i < 3; ++i) norms[i] = __shfl_sync(block::detail::all_lanes, norm, i * quarter);
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE std::uint64_t* edge_counter() const { return &mailbox_->counters[2]; }

  // Sends this block's values to every block, itself included, and returns everyone's by row.
  template <int Count>
  RESIDUA_DEVICE const auto& exchange(const T (&values)[Count]) {
    const unsigned buffer = exchanges_ & 1;
    std::uint64_t* counter = &mailbox_->counters[buffer];
    if (team_.rank < blocks_) {
      RESIDUA_UNROLL
      for (int row = 0; row < Count; ++row)
        Fabric::send(team_.rank, &mailbox_->totals[buffer][row][block_], values[row], counter);
    }
    Fabric::receive(counter, Count * blocks_ * static_cast<int>(sizeof(T)), exchanges_ >> 1 & 1);
    ++exchanges_;
    return mailbox_->totals[buffer];
  }

  block::detail::block_team team_;
  cluster_mailbox<T>* mailbox_;
  int block_;
  int blocks_;
  int knots_;
  int edge_bytes_;
  unsigned exchanges_ = 0;
};

}  // namespace residua::batched::detail
