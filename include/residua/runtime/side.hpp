// Where a plan works: `on_host` or `on_device`. `host`, and a stream alone, are short for them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory_resource>

#include <residua/runtime/coherence.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua {

// g++ takes the enumerator `host` for a shadow of `residua::host`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/// The form that a compiled program takes. None reads anything back or allocates during a launch.
///
/// Each sums in its own order, except that the two graphs share their kernels and so their bits. In a
/// caller's capture, `persistent` and `gated` add only kernels and what the operators enqueue. A `persistent`
/// grid is a cooperative launch, which CUDA bars from the body of a WHILE node under MPS, and reportedly
/// before 12.6: ask for `graph_loop` there.
enum class lowering : std::uint8_t {
  automatic,   ///< Chosen from the sizes and the operators.
  host,        ///< Loops on the CPU, threaded where OpenMP is switched on. Makes no CUDA call.
  graph_loop,  ///< A CUDA graph in which each loop is a WHILE node.
  gated,       ///< A graph with the loops written out, whose kernels do nothing once their loop has ended.
  persistent,  ///< One kernel, in one block or over the grid. It needs row operators.
};
#pragma GCC diagnostic pop

/// The CPU. Operands are in host memory.
struct on_host {
  /// Gives a plan its workspace, and must outlive it. Null stands for `new`. A resource must give memory that
  /// is aligned to 256 bytes.
  std::pmr::memory_resource* memory = nullptr;
  /// Lets another thread, or a signal handler, end a solver's long call: while the flag is set, the call
  /// throws `cancelled` at its next iteration or member. The flag must outlive the solver.
  const std::atomic<bool>* cancel = nullptr;

  constexpr operator host_t() const noexcept { return host; }
};

/// The current CUDA device. Operands are in memory that it can reach. Only `compile` reads `lowering`,
/// `capacity` and `blocks`.
struct on_device {
  /// The most that `capacity` may be.
  static constexpr std::uint32_t max_capacity = 32768;

  /// Where work is enqueued. With none, each call waits for the device before and after.
  optional_stream stream{};
  /// One that the operators rule out is refused.
  residua::lowering lowering = lowering::automatic;
  /// For the gated lowering: how many passes of a loop are written out. Each costs time, used or not.
  ///
  /// A loop that holds another gets `capacity / 32 + 8` passes, each with 32 of the inner loop, which resumes
  /// in the next. An enqueued operator that takes no gate runs in every pass, into a vector of its own.
  std::uint32_t capacity = 1024;
  /// For the persistent lowering: how many blocks, up to one per multiprocessor and 256 in all. 0 chooses.
  std::uint32_t blocks = 0;
  /// Gives a plan its workspace, ready for work on `stream`, and must outlive it. Null stands for
  /// `cudaMalloc`.
  ///
  /// A resource must give device memory, aligned to 256 bytes, and outlive the plan's pending solves too.
  /// Memory goes back after a wait for the device, so build and destroy such a plan outside any capture.
  std::pmr::memory_resource* memory = nullptr;

  constexpr operator optional_stream() const noexcept { return stream; }
};

}  // namespace residua
