#include "simt/simt.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "simt/fibre.hpp"

namespace simt {
namespace {

constexpr int warp_size = 32;

enum class state : std::uint8_t { runnable, at_shuffle, at_barrier, finished, trapped };

struct thread {
  fibre context;
  int rank = 0;
  state now = state::finished;
  unsigned barrier_line = 0;
  unsigned mask = 0;
  int source_lane = 0;
  std::uint64_t offered = 0;
  std::uint64_t received = 0;
};

thread* running = nullptr;

void wait(state reason) {
  running->now = reason;
  running->context.pause();
}

class block_scheduler {
 public:
  block_scheduler(dim3 shape, unsigned seed)
      : count_(static_cast<int>(shape.x * shape.y * shape.z)), random_(seed) {
    if (count_ < 1 || count_ > 1024) throw fault("a block has 1 to 1024 threads");
    if (std::ssize(pool()) < count_) pool().resize(count_);
  }

  void run(const std::function<void()>& kernel) {
    for (int rank = 0; rank < count_; ++rank) {
      thread& fresh = pool()[rank];
      fresh.rank = rank;
      fresh.now = state::runnable;
      fresh.context.restart([&] {
        kernel();
        running->now = state::finished;
      });
    }
    do {
      for (const int warp : shuffled((count_ + warp_size - 1) / warp_size)) run_warp(warp * warp_size);
    } while (release_barrier());
  }

 private:
  // Stacks are kept from launch to launch.
  static std::deque<thread>& pool() {
    static std::deque<thread> threads;
    return threads;
  }

  std::vector<int> shuffled(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  // Runs a warp until all its lanes are at a barrier or have finished.
  void run_warp(int first) {
    const int lanes = std::min(warp_size, count_ - first);
    do {
      for (const int lane : shuffled(lanes)) {
        running = &pool()[first + lane];
        if (running->now != state::runnable) continue;
        const auto rank = static_cast<unsigned>(running->rank);
        threadIdx = {rank % blockDim.x, rank / blockDim.x % blockDim.y, rank / (blockDim.x * blockDim.y)};
        running->context.resume();
        if (running->now == state::trapped) throw fault("the kernel trapped");
      }
    } while (release_shuffle(first, lanes));
  }

  // Stricter than the hardware: a warp is at one shuffle at a time, and its mask names exactly the lanes
  // there.
  static bool release_shuffle(int first, int lanes) {
    unsigned present = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      if (pool()[first + lane].now == state::at_shuffle) present |= 1U << lane;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      thread& waiting = pool()[first + lane];
      if (waiting.now != state::at_shuffle) continue;
      if (waiting.mask != present) throw fault("a shuffle's mask is not the set of lanes that reached it");
      if ((present >> waiting.source_lane & 1U) == 0) throw fault("a shuffle reads a lane outside its mask");
      waiting.received = pool()[first + waiting.source_lane].offered;
      waiting.now = state::runnable;
    }
    return present != 0;
  }

  [[nodiscard]] bool release_barrier() const {
    const state common = pool()[0].now;
    const unsigned line = pool()[0].barrier_line;
    for (int rank = 0; rank < count_; ++rank) {
      thread& waiting = pool()[rank];
      if (waiting.now != common || (common == state::at_barrier && waiting.barrier_line != line)) {
        throw fault("threads 0 and " + std::to_string(rank) + " do not meet at the same barrier");
      }
      if (common == state::at_barrier) waiting.now = state::runnable;
    }
    return common == state::at_barrier;
  }

  int count_;
  std::mt19937 random_;
};

}  // namespace

void launch(unsigned blocks, dim3 block, std::size_t shared_bytes, unsigned seed,
            const std::function<void(std::byte*)>& kernel) {
  block_scheduler scheduler(block, seed);
  gridDim = dim3(blocks);
  blockDim = block;
  for (unsigned index = 0; index < blocks; ++index) {
    blockIdx = {index, 0, 0};
    std::vector<std::byte> shared(shared_bytes, std::byte{0xff});
    scheduler.run([&] { kernel(shared.data()); });
  }
}

void barrier(std::source_location site) {
  running->barrier_line = site.line();
  wait(state::at_barrier);
}

std::uint64_t exchange(unsigned mask, std::uint64_t bits, int source_lane) {
  running->mask = mask;
  running->offered = bits;
  running->source_lane = source_lane % warp_size;
  wait(state::at_shuffle);
  return running->received;
}

int lane() { return running->rank % warp_size; }

void trap() {
  for (;;) wait(state::trapped);
}

}  // namespace simt
