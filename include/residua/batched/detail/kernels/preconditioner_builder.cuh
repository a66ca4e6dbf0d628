// Forms the preconditioners of a batch on the GPU. Knots are spread over many blocks, so the stair takes two
// kernels: a coupling needs the inverses on both sides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/dispatch/device.cuh>
#include <residua/batched/problem.hpp>
#include <residua/block/detail/pcg/diagonal_inverse.cuh>
#include <residua/block/detail/pcg/preconditioner_steps.hpp>

namespace residua::batched::detail {

template <class T>
struct preconditioner_job {
  preconditioner kind;
  T* Pinv;
  const T* S;
  const std::uint8_t* skip;
  extent size;
  int knots_per_block;
};

// Block (i, j) takes system i, and every gridDim.y-th range of knots from the j-th.
template <class T, int PaddedN, bool Couples>
__global__ void preconditioner_kernel(const preconditioner_job<T> job) {
  if (job.skip != nullptr && job.skip[blockIdx.x] != 0) return;
  const block::detail::block_group group;
  const std::size_t offset = std::size_t{blockIdx.x} * job.size.unknowns() * job.size.strip_width();
  T* Pinv = job.Pinv + offset;
  const T* S = job.S + offset;
  const int stride = static_cast<int>(gridDim.y) * job.knots_per_block;
  for (int first = static_cast<int>(blockIdx.y) * job.knots_per_block; first < job.size.knots;
       first += stride) {
    const block::detail::knot_range range{first,
                                          block::detail::min_of(job.knots_per_block, job.size.knots - first)};
    if constexpr (Couples) {
      block::detail::couple_neighbours<PaddedN>(group, Pinv, S, job.size, range);
    } else {
      const bool identity = job.kind == preconditioner::none;
      if (!identity) block::detail::invert_diagonal<PaddedN>(group, Pinv, S, job.size, range);
      if (job.kind != preconditioner::stair)
        block::detail::clear_couplings(group, Pinv, job.size, range, identity);
    }
  }
}

template <class T, std::uint32_t StateSize>
class preconditioner_builder {
 public:
  explicit preconditioner_builder(const shape& sizes) : sizes_(sizes) {
    if constexpr (StateSize != dynamic_size) {
      choose<StateSize <= block::detail::warp_size ? StateSize : 0>();
    } else {
      choose<8>() || choose<16>() || choose<32>() || choose<0>();
    }
    for (const auto kernel : {diagonal_, couplings_})
      residua::detail::load_kernel(reinterpret_cast<const void*>(kernel));
  }

  void enqueue(preconditioner kind, T* Pinv, const T* S, const std::uint8_t* skip,
               cudaStream_t stream) const {
    constexpr int max_grid_rows = 65535;
    const preconditioner_job<T> job{
        kind, Pinv, S, skip, extent_of(sizes_), std::max(threads / lanes_per_knot_, 1)};
    const dim3 grid(static_cast<unsigned>(sizes_.matrices()),
                    std::min(ceil_div(job.size.knots, job.knots_per_block), max_grid_rows));
    launch(diagonal_, {grid, threads}, stream, job);
    if (kind == preconditioner::stair) launch(couplings_, {grid, threads}, stream, job);
  }

 private:
  static constexpr int threads = 128;

  // Takes the kernels whose registers hold a column of `PaddedN`, if that is enough. 0 serves any size.
  template <int PaddedN>
  bool choose() {
    const auto n = static_cast<int>(sizes_.state_size);
    diagonal_ = preconditioner_kernel<T, PaddedN, false>;
    couplings_ = preconditioner_kernel<T, PaddedN, true>;
    lanes_per_knot_ = PaddedN > 0 ? block::detail::power_of_two_above(PaddedN) : n;
    return n <= PaddedN;
  }

  shape sizes_;
  void (*diagonal_)(preconditioner_job<T>) = nullptr;
  void (*couplings_)(preconditioner_job<T>) = nullptr;
  int lanes_per_knot_ = 1;
};

}  // namespace residua::batched::detail
