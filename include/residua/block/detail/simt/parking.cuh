// Holds a solve's scalars in shared memory during an inner solve, which does not need them. All threads have
// the same, so one copy serves the block.
//
// Short of registers anywhere in a kernel, ptxas spills in its loops, or makes their loads wait for each
// other. And spills are slow here: a factor crowds out the L1 cache, and waiting for other blocks empties it.
#pragma once

#include <type_traits>

#include <residua/block/detail/simt/hardware.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

template <class Scalars>
struct alignas(16) parked {
  Scalars scalars;
};

// A barrier must pass before `unpark`.
template <class T, class Scalars>
RESIDUA_DEVICE void park(const Scalars& scalars, T* place, int rank) {
  static_assert(std::is_trivially_copyable_v<Scalars> && sizeof scalars <= parking_elements * sizeof(T));
  __syncthreads();  // The last state has been read.
  if (rank == 0) reinterpret_cast<parked<Scalars>*>(place)->scalars = scalars;
}

template <class T, class Scalars>
RESIDUA_DEVICE void unpark(Scalars& scalars, const T* place) {
  scalars = reinterpret_cast<const parked<Scalars>*>(place)->scalars;
}

}  // namespace residua::block::detail
