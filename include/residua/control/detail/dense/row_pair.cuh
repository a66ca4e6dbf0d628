// Products of matrices of any size, of which a warp takes two rows of tiles. It holds a *panel* of them, a
// few tiles wide, in its registers. So the result of one product is an operand of the next, with no barrier.
#pragma once

#include <residua/control/detail/dense/register_matrix.cuh>
#include <residua/control/detail/dense/tile_matrix.cuh>
#include <residua/control/detail/dense/tile_vectors.cuh>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

template <int Width>
using panel = register_matrix<2, Width>;

// Calls visit(left, its width in tiles as a type) for the panels that make up that many columns.
template <int MaxWidth, class Visit>
RESIDUA_DEVICE void for_each_panel(int columns, Visit visit) {
  RESIDUA_UNROLL_BY(1)
  for (int left = 0; left < columns; left += MaxWidth * tile_edge)
    with_constant<1, MaxWidth>((columns - left) / tile_edge, [&](auto width) { visit(left, width); });
}

// The same two rows of tiles in any matrix of that height. Past the edge the first is repeated, and a lane
// then stores the same value twice.
class row_pair {
 public:
  static constexpr int height = 2 * tile_edge;

  RESIDUA_DEVICE row_pair(int lane, int top, int rows)
      : warp_{lane, 0, 1}, top_(top), down_(top + tile_edge < rows ? tile_edge : 0) {}

  [[nodiscard]] RESIDUA_DEVICE const tile_warps& warp() const { return warp_; }
  [[nodiscard]] RESIDUA_DEVICE int top() const { return top_; }
  [[nodiscard]] RESIDUA_DEVICE int end() const { return top_ + down_ + tile_edge; }
  [[nodiscard]] RESIDUA_DEVICE tile_matrix of(const tile_matrix& A) const {
    return A.block(top_, 0, end() - top_, A.columns);
  }

  template <int Width>
  [[nodiscard]] RESIDUA_DEVICE panel<Width> load(const tile_matrix& A, int left) const {
    return panel<Width>::of([&](int i, int j) { return *at(A, left, i, j); });
  }
  template <int Width>
  RESIDUA_DEVICE void store(const tile_matrix& to, int left, const panel<Width>& V) const {
    RESIDUA_UNROLL
    for (int index = 0; index < 2 * Width; ++index)
      *at(to, left, index % 2, index / 2) = V.tile[index % 2][index / 2];
  }

  // The panel of A B' from column `left` on.
  template <int Width>
  [[nodiscard]] RESIDUA_DEVICE panel<Width> product(const tile_matrix& A, const tile_matrix& B,
                                                    int left) const {
    panel<Width> V{};
    RESIDUA_UNROLL_BY(1)
    for (int k = 0; k < A.columns; k += tile_edge)
      V = plus_product(warp_, V, load<1>(A, k), detail::load<Width, 1>(warp_, B, left, k));
    return V;
  }

  // One panel's term of  to = start + V C',  in its first `columns`. The first panel begins the sum,
  // and the others add to it. `start` has the pitch of `to`, and may be it.
  template <int Width>
  RESIDUA_DEVICE void add_product(const tile_matrix& to, const tile_matrix& start, const panel<Width>& V,
                                  const tile_matrix& C, int left, int columns) const {
    // A choice between whole matrices would move them to local memory.
    tile_matrix so_far = to;
    if (left == 0) so_far.data = start.data;
    RESIDUA_UNROLL_BY(1)
    for (int j = 0; j < columns; j += tile_edge) {
      const panel<1> before = load<1>(so_far, j);  // It is added last, as it may come from global memory.
      const panel<1> sums = product_of(warp_, V, detail::load<1, Width>(warp_, C, j, left));
      store(to, j, panel<1>::of([&](int i, int /*only*/) {
              return block::detail::operator+(before.tile[i][0], sums.tile[i][0]);
            }));
    }
  }

 private:
  // The lane's part of tile (i, j) of a panel.
  [[nodiscard]] RESIDUA_DEVICE fragment* at(const tile_matrix& A, int left, int i, int j) const {
    double* const corner = A.data + ((top_ + i * down_) * A.pitch + 2 * warp_.lane + left * tile_edge);
    return reinterpret_cast<fragment*>(corner + j * block::detail::tile_elements);
  }

  tile_warps warp_;
  int top_;
  int down_;
};

// Deals that many rows to the warps, as visit(pair). No barrier.
template <class Visit>
RESIDUA_DEVICE void for_each_row_pair(const tile_warps& warps, int rows, Visit visit) {
  RESIDUA_UNROLL_BY(1)
  for (int top = warps.own * row_pair::height; top < rows; top += warps.count * row_pair::height)
    visit(row_pair(warps.lane, top, rows));
}

}  // namespace residua::control::detail
