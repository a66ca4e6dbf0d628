// A solver as Python holds it: on one device, in the caller's memory, and at work without the GIL.
#pragma once

#include <nanobind/stl/optional.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <residua/core.hpp>
#include <residua/runtime/side.hpp>

#include "arrays.hpp"
#include "callers_memory.hpp"
#include "device_scope.hpp"

namespace binding {

/// A `cudaStream_t`, as Python's array libraries give it.
using stream_handle = std::uintptr_t;

inline cudaStream_t stream_of(stream_handle handle) {
  return reinterpret_cast<cudaStream_t>(handle);  // NOLINT(performance-no-int-to-ptr)
}

template <class Solver>
class plan {
 public:
  /// `make(side)` returns a `std::unique_ptr` to the solver.
  template <class Make>
  plan(int device, stream_handle stream, allocator allocate, const Make& make)
      : device_(device), memory_(std::move(allocate)) {
    const nb::gil_scoped_release released;
    const device_scope scope(device);
    solver_ = device == cpu ? make(residua::on_host{memory_.get(), &cancel_})
                            : make(residua::on_device{.stream = stream_of(stream), .memory = memory_.get()});
  }

  /// Calls `work(solver)`. Threads take turns, as they would share the workspace.
  template <class Work>
  void run(const Work& work) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    const device_scope scope(device_);
    cancel_ = false;
    work(*solver_);
  }

  [[nodiscard]] int device() const { return device_; }

  /// Ends the work that is running on the CPU, if any is, by an exception.
  void cancel() { cancel_ = true; }

 private:
  int device_;
  callers_memory memory_;
  std::mutex mutex_;
  std::atomic<bool> cancel_ = false;
  std::unique_ptr<Solver> solver_;
};

/// The Python class of a plan, with the methods that all have.
template <class Solver>
nb::class_<plan<Solver>> plan_class(nb::module_& module, const char* name) {
  return nb::class_<plan<Solver>>(module, name).def("cancel", &plan<Solver>::cancel);
}

/// The same for a solver that can borrow its workspace.
template <class Solver>
nb::class_<plan<Solver>> borrower_class(nb::module_& module, const char* name) {
  return plan_class<Solver>(module, name).def("workspace_bytes", [](plan<Solver>& self) {
    std::size_t bytes = 0;
    self.run([&](const Solver& planned) { bytes = planned.workspace_bytes(); });
    return bytes;
  });
}

/// Python's `tolerance` and `max_iterations`, where None is the library's default.
template <class Real>
residua::stop_rule<Real> stop_rule_of(std::optional<Real> tolerance, std::optional<std::uint32_t> limit) {
  const residua::stop_rule<Real> defaults;
  return {tolerance.value_or(defaults.relative), 0, limit.value_or(defaults.max_iterations)};
}

/// Misuse becomes ValueError. Any other of the library's errors is a RuntimeError already.
inline void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const residua::usage_error& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    }
  });
}

}  // namespace binding
