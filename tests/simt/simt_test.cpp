// The emulator must catch the faults that the other tests rely on it to catch.
#include "simt/simt.hpp"

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <set>

namespace {

constexpr unsigned all_lanes = 0xffffffffU;

// What thread 0 reads of a value that thread 63 writes, over several seeds.
std::set<int> values_seen(bool with_barrier) {
  std::set<int> seen;
  for (unsigned seed = 0; seed < 16; ++seed) {
    simt::launch(1, dim3(64), 1, seed, [&](std::byte* shared) {
      if (threadIdx.x == 63) *shared = std::byte{7};
      if (with_barrier) __syncthreads();
      if (threadIdx.x == 0) seen.insert(std::to_integer<int>(*shared));
    });
  }
  return seen;
}

}  // namespace

TEST_CASE("a missing barrier changes results from seed to seed") {
  CHECK(values_seen(true) == std::set{7});
  CHECK(values_seen(false) == std::set{7, 0xff});
}

TEST_CASE("warps are formed from x, then y, then z") {
  std::array<unsigned, 64> first_z{};
  simt::launch(1, dim3(4, 4, 4), 0, 1, [&](std::byte*) {
    first_z.at(threadIdx.x + 4 * threadIdx.y + 16 * threadIdx.z) = __shfl_sync(all_lanes, threadIdx.z, 0);
  });
  CHECK(first_z[31] == 0);
  CHECK(first_z[63] == 2);
}

TEST_CASE("divergent barriers and wrong shuffle masks are faults") {
  const auto run = [](unsigned threads, auto body) {
    simt::launch(1, dim3(threads), 0, 1, [&](std::byte*) { body(); });
  };
  const auto lone_barrier = [] {
    if (threadIdx.x == 1) __syncthreads();
  };
  const auto full_shuffle = [] { __shfl_xor_sync(all_lanes, 1.0F, 1); };
  const auto reads_outside = [] { __shfl_sync(3U, 1.0F, 2); };
  CHECK_THROWS_AS(run(2, lone_barrier), simt::fault);
  CHECK_THROWS_AS(run(33, full_shuffle), simt::fault);
  CHECK_THROWS_AS(run(2, reads_outside), simt::fault);
  CHECK_NOTHROW(run(64, full_shuffle));
}

TEST_CASE("blocks run at once, and a wait that cannot end is a fault") {
  unsigned arrived = 0;
  const auto wait_for = [&](unsigned count) {
    arrived = 0;
    simt::launch(3, dim3(1), 0, 1, [&](std::byte*) {
      atomicAdd(&arrived, 1);
      while (arrived < count) __nanosleep(0);
    });
  };
  CHECK_NOTHROW(wait_for(3));
  CHECK_THROWS_AS(wait_for(4), simt::fault);
}
