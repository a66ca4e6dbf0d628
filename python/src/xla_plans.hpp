// The plans of XLA's calls. A compiled computation has no Python object to keep them in.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include <residua/runtime/side.hpp>

#include "device_scope.hpp"

namespace binding {

struct place {
  int device = cpu;
  cudaStream_t stream = nullptr;

  friend bool operator==(const place&, const place&) = default;
};

/// Keeps the solvers that were used last. Each serves one stream, and one thread at a time.
template <class Solver>
class xla_plans {
 public:
  using sizes = std::array<std::size_t, 6>;

  /// Calls `work(solver)`, after `make(side)` if no solver for these sizes is idle.
  template <class Make, class Work>
  static void run(const place& where, const sizes& key, const Make& make, const Work& work) {
    static auto& plans = *new xla_plans;  // Never destroyed, as CUDA may not be called after `main`.
    const device_scope scope(where.device);
    std::unique_ptr<Solver> solver = plans.take(where, key);
    if (!solver)
      solver = where.device == cpu ? make(residua::on_host{}) : make(residua::on_device{where.stream});
    work(*solver);
    plans.give_back({where, key, std::move(solver)});
  }

 private:
  static constexpr std::size_t capacity = 8;

  struct entry {
    place where;
    sizes key;
    std::unique_ptr<Solver> solver;
  };

  std::unique_ptr<Solver> take(const place& where, const sizes& key) {
    const std::scoped_lock turn(mutex_);
    for (auto found = idle_.begin(); found != idle_.end(); ++found) {
      if (found->where != where || found->key != key) continue;
      std::unique_ptr<Solver> solver = std::move(found->solver);
      idle_.erase(found);
      return solver;
    }
    return nullptr;
  }

  void give_back(entry used) {
    const std::scoped_lock turn(mutex_);
    idle_.push_front(std::move(used));
    if (idle_.size() > capacity) idle_.pop_back();
  }

  std::mutex mutex_;
  std::list<entry> idle_;
};

}  // namespace binding
