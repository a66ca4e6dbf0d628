// The team of matrix.hpp on the GPU: one warp or a whole block, on the tiles of block/detail/tile.
#pragma once

#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/tile/front.cuh>
#include <residua/block/detail/tile/front_substitution.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Rows of tiles, each of which is stored by rows.
struct by_tiles {
  static constexpr int grain = block::detail::tile_edge;
  static RESIDUA_HOST_DEVICE constexpr int pitch(int /*rows*/, int columns) { return columns; }
  static RESIDUA_HOST_DEVICE constexpr int index(int i, int j, int pitch) {
    return (i & -grain) * pitch + ((j & -grain) + (i & (grain - 1))) * grain + (j & (grain - 1));
  }
};

using tile_matrix = matrix<by_tiles>;

class tile_team {
  using fragment = block::detail::fragment<double>;
  using square_place = block::detail::square_place;
  static constexpr int edge = by_tiles::grain;
  static constexpr int in_flight = 2;

 public:
  // There is one warp, or all the warps of the block.
  RESIDUA_DEVICE explicit tile_team(const block::detail::tile_warps& warps) : warps_(warps) {}

  template <class Visit>
  RESIDUA_DEVICE void for_each(int count, Visit visit) const {
    constexpr int lanes = block::detail::warp_size;
    RESIDUA_UNROLL_BY(1)
    for (int i = warps_.own * lanes + warps_.lane; i < count; i += warps_.count * lanes) visit(i);
    sync();
  }
  // Each lane takes its own fragment of a tile.
  template <class Visit>
  RESIDUA_DEVICE void for_each(int rows, int columns, Visit visit) const {
    RESIDUA_UNROLL_BY(1)
    for (int tile = warps_.own; tile < (rows / edge) * (columns / edge); tile += warps_.count) {
      const square_place at = square_place::in_square(tile, columns / edge);
      RESIDUA_UNROLL
      for (int e = 0; e < 2; ++e) visit(at.row * edge + warps_.row(), at.column * edge + warps_.column() + e);
    }
    sync();
  }

  // A warp takes two by two tiles, so that each load serves two products. Past the edge, it repeats the last.
  RESIDUA_DEVICE void multiply(const product<by_tiles>& p) const {
    const int across = ceil_div(p.to.columns, 2 * edge);
    const bool is_lower = p.part != part::all;
    const int tasks = is_lower ? block::detail::triangle(across) : ceil_div(p.to.rows, 2 * edge) * across;
    RESIDUA_UNROLL_BY(1)
    for (int task = warps_.own; task < tasks; task += warps_.count) {
      const square_place at =
          is_lower ? square_place::in_triangle(task, across) : square_place::in_square(task, across);
      const int top = 2 * edge * at.row;
      const int left = 2 * edge * at.column;
      const double* const of_A[] = {&p.A(top, 0), &p.A(min_of(top + edge, p.to.rows - edge), 0)};
      const double* const of_B[] = {&p.B(left, 0), &p.B(min_of(left + edge, p.to.columns - edge), 0)};
      fragment sums[2][2] = {};
      RESIDUA_UNROLL_BY(2)
      for (int k = 0; k < p.A.columns; k += edge)
        block::detail::add_products<double>(warps_, sums, sums, of_A, of_B, k * edge);
      RESIDUA_UNROLL
      for (int tile = 0; tile < 4; ++tile) {
        const int i = top + tile / 2 * edge;
        const int j = left + tile % 2 * edge;
        if (i < p.to.rows && j < p.to.columns && (!is_lower || j <= i))
          store(p, i, j, sums[tile / 2][tile % 2]);
      }
    }
    sync();
  }

  RESIDUA_DEVICE void multiply(double* y, const double* start, double sign, const tile_matrix& A,
                               const double* x) const {
    RESIDUA_UNROLL_BY(1)
    for (int top = warps_.own * edge; top < A.rows; top += warps_.count * edge) {
      const int i = top + warps_.row();
      const double before = start != nullptr && warps_.column() == 0 ? start[i] : 0;
      const block::detail::front<double> row{&A(top, 0), A.columns / edge, false, false};
      const double sum = block::detail::row_times<in_flight>(warps_, row, 0, 0, x);
      if (warps_.column() == 0) y[i] = before + sign * sum;
    }
    sync();
  }

  RESIDUA_DEVICE void multiply_transposed(double* y, const double* start, double sign, const tile_matrix& A,
                                          const double* x) const {
    RESIDUA_UNROLL_BY(1)
    for (int left = warps_.own * edge; left < A.columns; left += warps_.count * edge) {
      const int j = left + block::detail::column_of_sum(warps_);
      const double before = start != nullptr && warps_.lane < edge ? start[j] : 0;
      const double sum = block::detail::column_times<in_flight>(
          warps_, [&](int i) { return &A(i * edge, left); }, 0, A.rows / edge, x);
      if (warps_.lane < edge) y[j] = before + sign * sum;
    }
    sync();
  }

  // A front with no neighbours.
  RESIDUA_DEVICE void invert_factor(const tile_matrix& Z, const tile_matrix& Zt, const tile_matrix& A,
                                    double* scratch) const {
    const int size = A.rows;
    const tile_matrix front = tile_matrix::in(scratch, size, size);
    for_each(size, size, [&](int i, int j) { front(i, j) = i >= j ? A(i, j) : 0; });
    block::detail::eliminate<double>(warps_, {scratch, size / edge, false, false}, size, front.end(),
                                     [this] { sync(); });
    for_each(size, size, [&](int i, int j) { Z(i, j) = Zt(j, i) = i <= j ? front(i, j) : 0; });
  }

 private:
  RESIDUA_DEVICE void sync() const {
    if (warps_.count == 1) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  // The tile of a product whose corner is at (top, left).
  RESIDUA_DEVICE void store(const product<by_tiles>& p, int top, int left, const fragment& sum) const {
    fragment entries = p.start.data != nullptr ? warps_.load(&p.start(top, left)) : fragment{};
    const int i = top + warps_.row();
    RESIDUA_UNROLL
    for (int e = 0; e < 2; ++e) {
      const int j = left + warps_.column() + e;
      entries.element[e] += p.sign * sum.element[e];
      if (p.diagonal != nullptr && i == j) entries.element[e] += p.diagonal[i];
      if (p.part == part::symmetric && j <= i) p.to(i, j) = p.to(j, i) = entries.element[e];
    }
    if (p.part != part::symmetric) warps_.store(&p.to(top, left), entries);
  }

  block::detail::tile_warps warps_;
};

}  // namespace residua::control::detail
