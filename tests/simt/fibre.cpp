// setcontext makes a system call, so it only starts a fibre; later switches are the compiler's builtin jumps.
#undef _FORTIFY_SOURCE  // Its checks take a jump to another stack for corruption.
#include "simt/fibre.hpp"

#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>

#include <utility>

// ASan's fake stacks would cost megabytes for each of a thousand fibres, and leak when one is abandoned.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): ASan's name.
extern "C" const char* __asan_default_options() { return "detect_stack_use_after_return=0"; }

namespace simt {
namespace {

fibre* starting = nullptr;

void announce_switch([[maybe_unused]] const void* stack, [[maybe_unused]] std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(nullptr, stack, bytes);
#endif
}

// NOLINTNEXTLINE(readability-non-const-parameter): written under ASan.
void complete_switch([[maybe_unused]] const void** old_stack, [[maybe_unused]] std::size_t* old_bytes) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(nullptr, old_stack, old_bytes);
#endif
}

// NOLINTBEGIN(clang-diagnostic-unknown-attributes): noipa is g++'s.
// The builtin jumps must sit in different functions, and the optimiser must know nothing of either.
[[gnu::noipa, gnu::no_sanitize_address]] void jump(void** target, const ucontext_t* start) {
  if (start != nullptr) setcontext(start);
  __builtin_longjmp(target, 1);
}

[[gnu::noipa, gnu::no_sanitize_address]] void save_and_jump(void** here, void** target,
                                                            const ucontext_t* start) {
  if (__builtin_setjmp(here) == 0) jump(target, start);
}
// NOLINTEND(clang-diagnostic-unknown-attributes)

}  // namespace

void fibre::restart(std::function<void()> body) {
  body_ = std::move(body);
  started_ = false;
  ASAN_UNPOISON_MEMORY_REGION(stack_.get(), stack_bytes);  // An abandoned body leaves its frames' red zones.
  getcontext(&start_);
  start_.uc_stack.ss_sp = stack_.get();
  start_.uc_stack.ss_size = stack_bytes;
  makecontext(&start_, enter, 0);
}

void fibre::resume() {
  starting = this;
  announce_switch(stack_.get(), stack_bytes);
  save_and_jump(outside_, inside_, std::exchange(started_, true) ? nullptr : &start_);
  complete_switch(nullptr, nullptr);
}

void fibre::pause() {
  announce_switch(outer_stack_, outer_bytes_);
  save_and_jump(inside_, outside_, nullptr);
  complete_switch(&outer_stack_, &outer_bytes_);
}

void fibre::enter() {
  fibre& self = *starting;
  complete_switch(&self.outer_stack_, &self.outer_bytes_);
  self.body_();
  for (;;) self.pause();
}

}  // namespace simt
