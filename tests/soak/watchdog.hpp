// Turns a hang into a failure that says what hung.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace soak {

/// Raises the alarm, on a thread of its own, unless it is destroyed in time.
class watchdog {
 public:
  watchdog(std::chrono::milliseconds limit, std::function<void()> alarm)
      : thread_([this, limit, raise = std::move(alarm)] {
          std::unique_lock lock(mutex_);
          if (!woken_.wait_for(lock, limit, [this] { return dismissed_; })) raise();
        }) {}

  /// Ends the process, since a kernel cannot be stopped. The limit allows for compute-sanitizer.
  explicit watchdog(std::string work)
      : watchdog(std::chrono::seconds(90), [what = std::move(work)] {
          std::fprintf(stderr, "\nHANG: no end after 90 s of %s\n", what.c_str());
          std::_Exit(EXIT_FAILURE);
        }) {}

  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;

  ~watchdog() {
    {
      const std::scoped_lock lock(mutex_);
      dismissed_ = true;
    }
    woken_.notify_one();
    thread_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable woken_;
  bool dismissed_ = false;
  std::thread thread_;
};

}  // namespace soak
