// The plans of XLA's calls. A compiled computation has no Python object to keep them in.
#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include <residua/runtime/side.hpp>

#include "device_scope.hpp"

namespace binding {

/// Keeps the solvers that were used last. They borrow their workspaces, so each serves any stream, but one
/// thread at a time.
template <class Solver>
class xla_plans {
 public:
  using sizes = std::array<std::size_t, 6>;

  /// Calls `work(solver)`, after `make(side)` if no solver for these sizes is idle.
  template <class Make, class Work>
  static void run(int device, const sizes& key, const Make& make, const Work& work) {
    static auto& plans = *new xla_plans;  // Never destroyed, as XLA's threads may outlast `main`.
    const device_scope scope(device);
    std::unique_ptr<Solver> solver = plans.take(device, key);
    if (!solver) solver = device == cpu ? make(residua::on_host{}) : make(residua::on_device{});
    work(*solver);
    plans.give_back({device, key, std::move(solver)});
  }

 private:
  static constexpr std::size_t capacity = 8;

  struct entry {
    int device;
    sizes key;
    std::unique_ptr<Solver> solver;
  };

  std::unique_ptr<Solver> take(int device, const sizes& key) {
    const std::scoped_lock lock(mutex_);
    for (auto found = idle_.begin(); found != idle_.end(); ++found) {
      if (found->device != device || found->key != key) continue;
      std::unique_ptr<Solver> solver = std::move(found->solver);
      idle_.erase(found);
      return solver;
    }
    return nullptr;
  }

  void give_back(entry used) {
    const std::scoped_lock lock(mutex_);
    idle_.push_front(std::move(used));
    if (idle_.size() > capacity) idle_.pop_back();
  }

  std::mutex mutex_;
  std::list<entry> idle_;
};

}  // namespace binding
