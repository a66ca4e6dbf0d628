// A line on the terminal that shows long work to be alive.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

namespace support {

/// While it lives, shows `activity`, the run under way and the time so far on standard error. It is silent
/// for short work and off a terminal, and erases its line at the end.
class progress {
 public:
  /// `unit` is the word for a run.
  explicit progress(std::string activity, int runs = 1, const char* unit = "run")
      : activity_(std::move(activity)), runs_(runs), unit_(unit) {
    if (::isatty(STDERR_FILENO) != 0)
      painter_ = std::jthread([this](const std::stop_token& stop) { paint(stop); });
  }

  /// Counts from 0.
  void start_run(int run) { run_ = run; }

 private:
  void paint(const std::stop_token& stop) const {
    using std::chrono::steady_clock;
    constexpr const char* erase_line = "\r\033[K";
    const steady_clock::time_point start = steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    bool painted = false;
    while (!alarm.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
      std::cerr << erase_line << activity_;
      if (runs_ > 1) std::cerr << ", " << unit_ << ' ' << run_ + 1 << " of " << runs_;
      std::cerr << ": " << (steady_clock::now() - start) / std::chrono::seconds(1) << " s";
      painted = true;
    }
    if (painted) std::cerr << erase_line;
  }

  std::string activity_;
  int runs_;
  const char* unit_;
  std::atomic<int> run_ = 0;
  std::jthread painter_;  // Last, so that it is joined before the members that it reads go.
};

}  // namespace support
