// Smoothed-aggregation multigrid, as a preconditioner.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/runtime/detail/overlap.hpp>
#include <residua/runtime/detail/require_square.hpp>
#include <residua/sparse/csr_operator.hpp>
#include <residua/sparse/detail/multigrid/hierarchy.hpp>

namespace residua {

/// What `multigrid` cannot tell from the matrix.
struct multigrid_options {
  /// The unknowns of a node, such as its displacements, which must be neighbouring rows. From 1 to 8.
  unsigned block_size = 1;
  /// Two nodes may share an aggregate if |A(i, j)| is at least this share of sqrt(A(i, i) A(j, j)), or is
  /// near the largest for both. It is halved on each coarser level.
  double strength = 0.08;
};

/// One V-cycle of algebraic multigrid, for a Hermitian matrix that is definite or semidefinite, of either
/// sign:
///
///     auto solver = residua::compile(residua::cg(A, residua::multigrid(A, side)), side);
///
/// It is an enqueued operator, Hermitian and definite. It keeps the values that it was built from until
/// `refresh`; stale ones cost iterations, never accuracy. It goes on reading A's pattern, which must outlive
/// it. Copies share their memory, so on the device their uses must not overlap.
template <number T, csr_index Index = std::int32_t>
class multigrid {
 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;

  /// Built on the side of A, which `side` must name. Waits for the device. Throws `usage_error`, naming the
  /// cause, for bad options or vectors, and for a diagonal that has a zero or both signs.
  ///
  /// `near_null` holds up to 8 vectors, one after another, that A all but annuls: in elasticity, the
  /// rigid-body modes. It is not kept. If it is empty, each unknown of a node gets a vector that is constant
  /// in it.
  ///
  /// This is where the set-up and the kernels are instantiated: `extern template` confines that to one file.
  template <class Side>
  multigrid(const csr_operator<T, Index>& A, const Side& side, const multigrid_options& options = {},
            std::type_identity_t<cuda::std::span<const T>> near_null = {});

  /// The same with the near-null vectors in a dual vector.
  template <class Side>
  multigrid(const csr_operator<T, Index>& A, const Side& side, const multigrid_options& options,
            const dual_vector<T>& near_null)
      : multigrid(A, side, options, cuda::std::span<const T>(near_null.read(detail::side_of(side)).span())) {}

  /// Takes the matrix's current values into all levels, and keeps the aggregates. It allocates nothing. On a
  /// stream it only enqueues, so a zero diagonal shows as a non-finite solve.
  template <class Side>
  void refresh(const Side& side) {
    refresh(A_, side);
  }

  /// The same from `A.with_values(...)`, which it then follows.
  template <class Side>
  void refresh(const csr_operator<T, Index>& A, const Side& side) {
    detail::require_side(name, side_, side);
    const auto given = A.view().matrix;
    const auto own = A_.view().matrix;
    if (given.rows != own.rows || given.offsets != own.offsets || given.indices != own.indices)
      detail::amg::refuse("refresh needs the arrays of the pattern that it was built on; use with_values");
    const detail::call_side call(side);
    const auto held = A.open(detail::side_of(side));
    if (hierarchy_) hierarchy_->refresh(given.values, detail::stream_of(call));
    A_ = A;
  }

  /// x = one cycle on b, from zero. The two must not overlap.
  void apply(cuda::std::span<const value_type> b, cuda::std::span<value_type> x, host_t side) const {
    const auto held = open(side);
    cycle(b, x, std::nullopt, {});
  }
  /// The same on the device, where it only enqueues. It does nothing while the gate is closed.
  void apply(cuda::std::span<const value_type> b, cuda::std::span<value_type> x, cuda::stream_ref stream,
             gate entry = {}) const {
    detail::require_side(name, side_, stream);
    // A solver opens its operators for each launch of what it has captured.
    const auto held = cuda_memory::is_capturing(stream) ? std::nullopt : std::optional(open(stream));
    cycle(b, x, stream, entry);
  }

  /// Both are the order of A.
  [[nodiscard]] std::size_t rows() const noexcept { return A_.rows(); }
  [[nodiscard]] std::size_t columns() const noexcept { return A_.rows(); }
  /// The memory that it owns: at most four times that of A, or 1 MiB if that is more.
  [[nodiscard]] std::size_t bytes() const noexcept { return hierarchy_ ? hierarchy_->summary.bytes : 0; }
  /// From the finest to the coarsest.
  [[nodiscard]] std::vector<multigrid_level> levels() const { return summary().levels; }
  /// The entries of all levels over those of A. It is at most 2.
  [[nodiscard]] double complexity() const { return summary().complexity(); }
  /// Where and why coarsening failed, or empty. The solve is then still right, but may be slow.
  [[nodiscard]] std::string warning() const { return summary().warning(); }
  /// A table of the levels, and any warning. It is part of a solver's `explain()`.
  [[nodiscard]] std::string explain() const { return summary().explain(); }

  /// Internal, like the next: a matrix whose blocks differ in sign is refused too.
  [[nodiscard]] static bool needs_one_sign() noexcept { return true; }
  /// See <residua/program/operator.hpp>.
  template <class Side>
  [[nodiscard]] std::array<detail::opened_vector<Side>, 3> open(Side side) const {
    detail::require_side(name, side_, side);
    return as_cycled_.open(side);
  }

 private:
  static constexpr const char* name = "the multigrid preconditioner";

  [[nodiscard]] detail::amg::summary summary() const {
    return hierarchy_ ? hierarchy_->summary : detail::amg::summary{{{0, 0}}, {}};
  }

  void cycle(cuda::std::span<const value_type> b, cuda::std::span<value_type> x,
             std::optional<cuda::stream_ref> stream, gate entry) const {
    if (b.size() != rows() || x.size() != rows()) {
      detail::amg::refuse("b has " + std::to_string(b.size()) + " elements and x has " +
                          std::to_string(x.size()) + ", where " + std::to_string(rows()) + " are needed");
    }
    if (detail::bytes_overlap(b.data(), b.size_bytes(), x.data(), x.size_bytes()))
      detail::amg::refuse("b and x overlap");
    if (hierarchy_) hierarchy_->apply(b.data(), x.data(), stream, entry);
  }

  csr_operator<T, Index> A_;
  csr_operator<T, Index> as_cycled_;  // A's pattern and plan, with the hierarchy's copy of the values.
  backend side_;
  std::shared_ptr<detail::amg::any_hierarchy<value_type>> hierarchy_;  // Null for order 0.
};

template <number T, csr_index Index>
template <class Side>
multigrid<T, Index>::multigrid(const csr_operator<T, Index>& A, const Side& side,
                               const multigrid_options& options,
                               std::type_identity_t<cuda::std::span<const T>> near_null)
    : A_(A), as_cycled_(A), side_(detail::backend_of(side)) {
  detail::require_square("multigrid", A.rows(), A.columns());
  detail::amg::check_sizes(A.rows(), options.block_size, options.strength, near_null.size());
  const detail::call_side call(side);
  const auto held = A.open(detail::side_of(side));
  if (A.rows() == 0) return;
  hierarchy_ = std::make_shared<detail::amg::hierarchy<value_type, Index, detail::side_t<Side>>>(
      A.view(), A.entries(), options.block_size, options.strength,
      cuda::std::span(reinterpret_cast<const value_type*>(near_null.data()), near_null.size()), call);
  as_cycled_ = A.with_values(hierarchy_->finest_values, side);
}

}  // namespace residua
