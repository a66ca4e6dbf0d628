// The levels at work: the V-cycle, and the refresh of their values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/sparse/detail/multigrid/coarsening.hpp>
#include <residua/sparse/detail/multigrid/step.hpp>

namespace residua::detail::amg {

/// A hierarchy on either side, which has a stream or none. Its callers instantiate no kernel.
template <class T>
class any_hierarchy {
 public:
  using stream = std::optional<cuda::stream_ref>;

  any_hierarchy() = default;
  any_hierarchy(const any_hierarchy&) = delete;
  any_hierarchy& operator=(const any_hierarchy&) = delete;
  virtual ~any_hierarchy() = default;

  virtual void refresh(const T* values, stream on) = 0;
  virtual void apply(const T* b, T* x, stream on, gate entry) = 0;

  amg::summary summary;
  /// The cycle's copy of the finest matrix's values. With the caller's, a change that no refresh has followed
  /// could make the smoother diverge.
  cuda::std::span<T> finest_values;
};

template <class T, class Index, class Side>
class hierarchy final : public any_hierarchy<T> {
  using real = real_t<T>;
  using stream = typename any_hierarchy<T>::stream;
  using runner = step_runner<T, Index, Side>;

 public:
  /// A's pattern and plan must outlive it. There must be a row.
  hierarchy(const rows_of<T, Index>& A, std::size_t entries, std::size_t block, double threshold,
            cuda::std::span<const T> near_null, const call_side<Side>& side)
      : systems_{{A, nullptr, nullptr}} {
    {
      coarsening<T, Index, Side> built(with_values(A.matrix.values), A.matrix.rows, entries, block, threshold,
                                       near_null, side);
      levels_ = std::move(built.levels);
      this->summary.end = built.end;
    }
    workspace_ = {workspace_size(levels_), side};
    this->finest_values = workspace_.span().first(entries);
    rows_of<T, Index>& finest = systems_.front().A;
    finest.matrix.values = finest.own.arrays.values = workspace_.data();
    enqueue_copy(workspace_.data(), A.matrix.values, entries, side);

    spare_ = workspace_.data() + entries;
    T* next = spare_ + A.matrix.rows;
    for (const level<T, Index>& each : levels_) {
      this->summary.levels.push_back({each.rows, each.entries});
      this->summary.bytes += each.bytes();
      if (!each.down) break;
      this->summary.smoothed.push_back(each.down->smoothed);
      const std::size_t rows = each.down->coarse.shape.rows;
      systems_.push_back({each.down->coarse.planned.view(), next, next + rows});
      next += 2 * rows;
    }
    this->summary.bytes += workspace_.bytes();
    if constexpr (runner::fuses) plan_kernels(side);
    finish_work(side);
  }

  void refresh(const T* values, stream on) override {
    const std::scoped_lock turn(running_);
    const call_side<Side> side(side_for<Side>(on));
    matrix_view<const T, Index> A = with_values(values);
    auto* masses = reinterpret_cast<real*>(workspace_.data());
    for (const level<T, Index>& each : levels_) {
      const bool finest = &each == &levels_.front();
      T* const after_masses = workspace_.data() + each.rows;
      each.weigh(A, finest, masses, reinterpret_cast<real*>(after_masses), side);
      if (each.inverse) each.inverse->factor(A, finest, masses, after_masses, side);
      if (!each.down) break;
      each.project(*each.down, A, masses, workspace_.data(), side);
      A = each.down->coarse.view();
      masses = each.down->coarse_masses.data();
    }
    enqueue_copy(workspace_.data(), values, levels_.front().entries, side);
  }

  void apply(const T* b, T* x, stream on, gate entry) override {
    const std::scoped_lock turn(running_);
    run_level(0, b, x, side_for<Side>(on), entry);
  }

 private:
  /// A x = b on one level. The finest b and x are the caller's.
  struct system {
    rows_of<T, Index> A;
    T* b;
    T* x;
  };

  // NOLINTBEGIN(misc-no-recursion): as deep as the hierarchy.
  /// One level's part in the cycle that approximates x in A x = b. `descend()` is the rest of it.
  template <class Run, class Descend>
  void visit(std::size_t l, const T* b, T* x, const Run& run, const Descend& descend) const {
    const level<T, Index>& here = levels_[l];
    if (here.inverse) {
      // x = V (S V' b)
      run({.M = here.inverse->SVh.planned.view(), .x = b, .y = spare_});
      run({.M = here.inverse->V.planned.view(), .x = spare_, .y = x});
      return;
    }
    const rows_of<T, Index>& A = systems_[l].A;
    const auto factors = chebyshev_factors<real>(here.radius);
    // to = from + factor W (b - A from)
    const auto smooth = [&](const T* from, T* to, real factor) {
      run({A, from, to, from, b, here.weights.data(), factor, factors[0]});
    };

    smooth(nullptr, x, factors[1]);  // Both steps, as the first needs no product.
    if (here.down) {
      // b' = R (b - A x);  A' x' = b';  x += P x'
      run({.M = A, .x = x, .y = spare_, .b = b, .factor = 1});
      run({.M = here.down->R.planned.view(), .x = spare_, .y = systems_[l + 1].b});
      descend();
      run({.M = here.down->P.planned.view(), .x = systems_[l + 1].x, .y = x, .base = x});
    }
    smooth(x, spare_, factors[1]);
    smooth(spare_, x, factors[0]);
  }

  void run_level(std::size_t l, const T* b, T* x, Side side, gate entry) const {
    if constexpr (runner::fuses) {
      if (l == this->summary.first_fused) return runner_.run_fused(side, entry);
    }
    visit(
        l, b, x, [&](const step<T, Index>& s) { runner_.run(s, side, entry); },
        [&] { run_level(l + 1, systems_[l + 1].b, systems_[l + 1].x, side, entry); });
  }

  void list_steps(std::size_t l, std::vector<step<T, Index>>& steps) const {
    visit(
        l, systems_[l].b, systems_[l].x, [&](const step<T, Index>& s) { steps.push_back(s); },
        [&] { list_steps(l + 1, steps); });
  }
  // NOLINTEND(misc-no-recursion)

  /// The finest level is never fused, as its vectors differ from call to call.
  void plan_kernels(const call_side<Side>& side) {
    std::size_t& first = this->summary.first_fused = levels_.size();
    while (first > 1 && levels_[first - 1].entries <= runner::max_fused_entries) --first;
    std::vector<step<T, Index>> all;
    std::vector<step<T, Index>> fused;
    list_steps(0, all);
    if (first < levels_.size()) list_steps(first, fused);
    std::size_t partial_bytes = 0;
    for (const step<T, Index>& s : all) partial_bytes = std::max(partial_bytes, s.M.workspace_bytes());
    runner_ = {std::move(fused), partial_bytes, side};
    this->summary.bytes += runner_.bytes();
  }

  [[nodiscard]] matrix_view<const T, Index> with_values(const T* values) const {
    const csr_arrays<T, Index>& finest = systems_.front().A.matrix;
    return {{finest.offsets, finest.indices}, values};
  }

  std::vector<level<T, Index>> levels_;
  buffer<T> workspace_;
  T* spare_ = nullptr;  // All levels share it, as none needs it across a descent.
  std::vector<system> systems_;
  runner runner_;
  std::mutex running_;  // Several solvers on the host may share it.
};

}  // namespace residua::detail::amg
