#include "simt/simt.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "simt/fibre.hpp"

namespace simt {
namespace {

constexpr int warp_size = 32;

enum class state : std::uint8_t { runnable, at_shuffle, at_barrier, asleep, finished, trapped };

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

// Stacks are kept from launch to launch.
std::vector<std::unique_ptr<thread>> pool;
std::vector<std::vector<std::byte>> shared_memories;

class block_scheduler {
 public:
  block_scheduler(unsigned index, unsigned seed, const std::function<void(std::byte*)>& kernel)
      : index_(index), count_(static_cast<int>(blockDim.x * blockDim.y * blockDim.z)), random_(seed) {
    for (int rank = 0; rank < count_; ++rank) {
      thread& fresh = member(rank);
      fresh.rank = rank;
      fresh.now = state::runnable;
      fresh.context.restart([&kernel, index] {
        kernel(shared_memory_of(index));
        running->now = state::finished;
      });
    }
  }

  // Runs the block until it has finished, and then returns true, or until it waits for another block.
  bool advance() {
    blockIdx = {index_, 0, 0};
    do {
      for (const int warp : shuffled((count_ + warp_size - 1) / warp_size)) run_warp(warp * warp_size);
      if (wake_sleepers()) return false;
    } while (release_barrier());
    return true;
  }

 private:
  [[nodiscard]] thread& member(int rank) const { return *pool[index_ * count_ + rank]; }

  [[nodiscard]] bool wake_sleepers() const {
    bool any = false;
    for (int rank = 0; rank < count_; ++rank) {
      if (member(rank).now != state::asleep) continue;
      member(rank).now = state::runnable;
      any = true;
    }
    return any;
  }

  std::vector<int> shuffled(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  // Runs a warp until all its lanes are at a barrier or have finished, or one is asleep.
  void run_warp(int first) {
    const int lanes = std::min(warp_size, count_ - first);
    do {
      for (const int lane : shuffled(lanes)) {
        running = &member(first + lane);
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
  [[nodiscard]] bool release_shuffle(int first, int lanes) const {
    unsigned present = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      if (member(first + lane).now == state::asleep) return false;
      if (member(first + lane).now == state::at_shuffle) present |= 1U << lane;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      thread& waiting = member(first + lane);
      if (waiting.now != state::at_shuffle) continue;
      if (waiting.mask != present) throw fault("a shuffle's mask is not the set of lanes that reached it");
      if ((present >> waiting.source_lane & 1U) == 0) throw fault("a shuffle reads a lane outside its mask");
      waiting.received = member(first + waiting.source_lane).offered;
      waiting.now = state::runnable;
    }
    return present != 0;
  }

  [[nodiscard]] bool release_barrier() const {
    const state common = member(0).now;
    const unsigned line = member(0).barrier_line;
    for (int rank = 0; rank < count_; ++rank) {
      thread& waiting = member(rank);
      if (waiting.now != common || (common == state::at_barrier && waiting.barrier_line != line)) {
        throw fault("threads 0 and " + std::to_string(rank) + " do not meet at the same barrier");
      }
      if (common == state::at_barrier) waiting.now = state::runnable;
    }
    return common == state::at_barrier;
  }

  unsigned index_;
  int count_;
  std::mt19937 random_;
};

}  // namespace

void launch(unsigned blocks, dim3 block, std::size_t shared_bytes, unsigned seed,
            const std::function<void(std::byte*)>& kernel) {
  constexpr int most_turns = 200'000;
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  if (threads < 1 || threads > 1024) throw fault("a block has 1 to 1024 threads");
  gridDim = dim3(blocks);
  blockDim = block;
  while (pool.size() < blocks * threads) pool.push_back(std::make_unique<thread>());
  shared_memories = std::vector(blocks, std::vector(shared_bytes, std::byte{0xff}));

  std::mt19937 random(seed);
  std::vector<block_scheduler> unfinished;
  unfinished.reserve(blocks);
  for (unsigned index = 0; index < blocks; ++index)
    unfinished.emplace_back(index, static_cast<unsigned>(random()), kernel);
  for (int turn = 0; !unfinished.empty(); ++turn) {
    if (turn == most_turns) throw fault("blocks wait for each other without end");
    const auto next = unfinished.begin() + static_cast<std::ptrdiff_t>(random() % unfinished.size());
    if (next->advance()) unfinished.erase(next);
  }
}

std::byte* shared_memory_of(unsigned block) { return shared_memories.at(block).data(); }

void sleep() { wait(state::asleep); }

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
