// What one rank holds of a distributed matrix, and the operator that its lowering sees.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <residua/distributed/detail/boundary_rows.hpp>
#include <residua/distributed/detail/halo.hpp>
#include <residua/distributed/detail/row_split.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/sparse/csr_operator.hpp>

namespace residua::detail {

template <class T>
struct rank_part {
  communicator ranks;
  std::vector<std::size_t> starts;  ///< The first row of each rank, and the order of the matrix.
  row_split<T> split;
  halo_plan halo;
  bool passes_device_pointers;

  // On the side of the products.
  csr_operator<T, local_index> block;
  csr_operator<T, local_index> coupling;
  buffer<boundary_marks> marks;
  buffer<local_index> boundary;
  buffer<local_index> packed_rows;

  /// Collective.
  template <class Side>
  rank_part(communicator given_ranks, std::vector<std::size_t> given_starts, row_split<T> given_split,
            const Side& side, csr_options product, bool device_pointers)
      : ranks(std::move(given_ranks)),
        starts(std::move(given_starts)),
        split(std::move(given_split)),
        halo(plan_halo(ranks, starts, split.ghosts, sizeof(T))),
        passes_device_pointers(device_pointers),
        block(split.block, side, product),
        coupling(split.coupling, side, product),
        marks(uploaded(mark_boundary(block.rows(), split.boundary), side)),
        boundary(uploaded(split.boundary, side)),
        packed_rows(uploaded(halo.packed_rows, side)) {}

  [[nodiscard]] index_range own() const {
    return {starts[static_cast<std::size_t>(ranks.rank())], block.rows()};
  }
  [[nodiscard]] std::size_t bytes() const {
    return block.bytes_read() + block.bytes() + coupling.bytes_read() + coupling.bytes() + marks.bytes() +
           boundary.bytes() + packed_rows.bytes();
  }
  /// Room for the sums of the boundary rows, in either precision.
  [[nodiscard]] std::size_t kept_sum_bytes() const { return boundary.size() * sizeof(precise_sum<T>); }
};

/// To a program's checks this is the block, which has the lengths of the rank's vectors and the diagonal.
/// Only `rank_executor` is given one, and it adds the coupling to each product.
template <class T, bool Precise>
struct rank_rows {
  using value_type = T;
  static constexpr bool residua_has_coupling = true;
  std::shared_ptr<const rank_part<T>> part;

  [[nodiscard]] std::size_t rows() const noexcept { return part->block.rows(); }
  [[nodiscard]] std::size_t columns() const noexcept { return rows(); }
  [[nodiscard]] auto view() const { return rows_of(part->block); }

  [[nodiscard]] auto boundary(const T* ghosts, std::byte* kept_sums) const {
    return boundary_rows<T, decltype(view())>{
        rows_of(part->coupling), {ghosts}, part->marks.data(), part->boundary.data(), kept_sums};
  }

  template <class Side>
  [[nodiscard]] auto open(Side side) const {
    return std::pair{part->block.open(side), part->coupling.open(side)};
  }

  [[nodiscard]] std::string explain() const {
    if (Precise) return "";
    return "From row " + std::to_string(part->own().first) + " of " + std::to_string(part->starts.back()) +
           " on, " + part->block.explain() + " Beside that block, " + std::to_string(part->boundary.size()) +
           " rows read a halo of " + std::to_string(part->split.ghosts.size()) + " elements from " +
           std::to_string(part->halo.receives.size()) + " of the other ranks.";
  }

 private:
  static auto rows_of(const csr_operator<T, local_index>& A) {
    if constexpr (Precise) {
      return A.precise().view();
    } else {
      return A.view();
    }
  }
};

}  // namespace residua::detail
