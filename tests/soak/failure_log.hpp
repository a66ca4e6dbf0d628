// Collects the failures of several threads, as Catch2's assertions are for one.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstddef>
#include <mutex>
#include <string>

namespace soak {

class failure_log {
 public:
  void add(const std::string& failure) {
    constexpr std::size_t most_shown = 40;
    const std::scoped_lock lock(mutex_);
    if (++count_ <= most_shown) earliest_ += failure + '\n';
  }

  /// For the test's own thread, once the others have ended.
  void check_empty() const;

 private:
  std::mutex mutex_;
  std::size_t count_ = 0;
  std::string earliest_;
};

// nvcc 13.0 can hang after a Catch2 assertion that is defined within a class.
inline void failure_log::check_empty() const {
  INFO(earliest_);
  CHECK(count_ == 0);
}

}  // namespace soak
