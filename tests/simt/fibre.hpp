// A function with a stack of its own, which can pause and be resumed.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace simt {

class fibre {
 public:
  /// The next `resume` starts `body` afresh. Whatever was paused is abandoned, without unwinding.
  void restart(std::function<void()> body);

  /// Runs the body until it pauses or returns.
  void resume();

  /// Called by the body: goes back to whoever resumed it.
  void pause();

 private:
  static constexpr std::size_t stack_bytes = std::size_t{128} << 10;
  using jump_buffer = void* [5];

  static void enter();

  std::function<void()> body_;
  std::unique_ptr<char[]> stack_ = std::make_unique_for_overwrite<char[]>(stack_bytes);
  ucontext_t start_{};
  bool started_ = false;
  jump_buffer inside_{};
  jump_buffer outside_{};
  const void* outer_stack_ = nullptr;
  std::size_t outer_bytes_ = 0;
};

}  // namespace simt
