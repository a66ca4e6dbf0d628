// The time that a caller waits for a piece of work, launch and read-back included.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace bench {

/// The median of several calls of `work()`, which must wait for the device, after one untimed call.
template <class Work>
double wall_seconds(const Work& work) {
  using std::chrono::steady_clock;
  work();
  std::array<double, 9> samples{};
  for (double& sample : samples) {
    const steady_clock::time_point start = steady_clock::now();
    work();
    sample = std::chrono::duration<double>(steady_clock::now() - start).count();
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace bench
