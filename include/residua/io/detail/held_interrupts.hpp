// Puts off the signals by which a user or a scheduler ends a process.
#pragma once

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace residua::io::detail {

// While it lives, an interrupt that would end the process waits. One that the program handles or ignores is
// left alone. A mask would not do: it covers one thread, and CUDA and OpenMP start others.
class held_interrupts {
 public:
  held_interrupts() {
    holding_ = true;
    for (const int number : interrupts) replace_handler(number, SIG_DFL, note);
  }
  held_interrupts(const held_interrupts&) = delete;
  held_interrupts& operator=(const held_interrupts&) = delete;
  ~held_interrupts() {
    for (const int number : interrupts) replace_handler(number, note, SIG_DFL);
    holding_ = false;
    deliver();
  }

 private:
  static constexpr std::array interrupts{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

  static void replace_handler(int number, void (*expected)(int), void (*handler)(int)) {
    struct sigaction action{};
    if (::sigaction(number, nullptr, &action) != 0 || action.sa_handler != expected) return;
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }

  static void note(int number) {
    arrived_ = number;
    if (!holding_) deliver();  // On another thread, this may run after the destructor has looked.
  }

  static void deliver() {
    if (const int number = arrived_.exchange(0); number != 0) ::kill(::getpid(), number);
  }

  static inline std::mutex one_at_a_time_;
  static inline std::atomic<bool> holding_ = false;
  static inline std::atomic<int> arrived_ = 0;
  std::scoped_lock<std::mutex> turn_{one_at_a_time_};
};

}  // namespace residua::io::detail
