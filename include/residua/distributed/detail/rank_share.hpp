// A rank's rows as a null space needs them: whole, with the ghosts of one vector that does not change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/detail/rank_part.hpp>
#include <residua/solvers/detail/row_tests.hpp>

namespace residua::detail {

template <class T, class Rows>
struct block_and_coupling {
  Rows block;
  boundary_rows<T, Rows> boundary;

  /// x is the vector whose ghosts these are, or the unit vector that reads a diagonal entry and has none.
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto row(std::size_t i, const X& x) const {
    const auto own = block.row(i, x);
    const std::uint32_t k = boundary.place_of(i);
    if (std::is_same_v<X, typename diagonal_entry<T>::unit_vector> || k == boundary.inner) return own;
    return own + boundary.coupling.row(k, boundary.ghosts);
  }
};

/// A row operator with precise sums, for products with that one vector.
template <class T>
struct rows_with_ghosts {
  using value_type = T;
  rank_rows<T, true> A;
  buffer<T> ghosts;

  [[nodiscard]] std::size_t rows() const noexcept { return A.rows(); }
  [[nodiscard]] std::size_t columns() const noexcept { return rows(); }
  [[nodiscard]] auto view() const {
    return block_and_coupling<T, decltype(A.view())>{A.view(), A.boundary(ghosts.data(), nullptr)};
  }
  template <class Side>
  [[nodiscard]] auto open(Side side) const {
    return A.open(side);
  }
};

/// See `whole_share` in sparse/detail/null_setup.hpp.
template <class T>
struct rank_share {
  std::shared_ptr<const rank_part<T>> part;

  [[nodiscard]] std::size_t first() const { return part->own().first; }
  [[nodiscard]] std::size_t count() const { return part->own().count; }
  template <class Work>
  auto together(const Work& work) const {  // NOLINT(modernize-use-nodiscard): `work` may return nothing.
    return part->ranks.together(work);
  }
  template <class Value>
  [[nodiscard]] std::vector<Value> gather(const Value& own) const {
    return all_gather(part->ranks, own);
  }
  template <class Side>
  [[nodiscard]] rows_with_ghosts<T> for_product_with(const std::vector<T>& v, const Side& side) const {
    return {{part}, uploaded(fetch(part->ranks, v, part->split.ghosts), side)};
  }
};

}  // namespace residua::detail
