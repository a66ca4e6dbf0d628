// The team of matrix.hpp on the GPU: one warp or a whole block, on the tiles of block/detail/tile.
#pragma once

#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/tile/front.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/control/detail/dense/register_matrix.cuh>
#include <residua/control/detail/dense/tile_matrix.cuh>
#include <residua/control/detail/dense/tile_vectors.cuh>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

template <int Size>
RESIDUA_DEVICE_OUT_OF_LINE void invert_in_registers(int lane, double* Z, double* Zt, tile_matrix A,
                                                    int pivots) {
  constexpr int size = Size * tile_edge;
  const tile_warps warp{lane, 0, 1};
  const inverse_factor<Size> found = invert_factor(warp, load<Size, Size>(warp, A), pivots);
  store(warp, tile_matrix::in(Z, size, size), found.Z);
  store(warp, tile_matrix::in(Zt, size, size), found.Zt);
}

class tile_team {
  using square_place = block::detail::square_place;
  static constexpr int lanes = block::detail::warp_size;

 public:
  // There is one warp, or all the warps of the block.
  RESIDUA_DEVICE explicit tile_team(const tile_warps& warps) : warps_(warps) {}

  template <class Visit>
  RESIDUA_DEVICE void for_each(int count, Visit visit) const {
    RESIDUA_UNROLL_BY(1)
    for (int i = rank(); i < count; i += warps_.count * lanes) visit(i);
    sync();
  }
  // Each lane takes its own fragment of a tile.
  template <class Visit>
  RESIDUA_DEVICE void for_each(int rows, int columns, Visit visit) const {
    RESIDUA_UNROLL_BY(1)
    for (int tile = warps_.own; tile < (rows / tile_edge) * (columns / tile_edge); tile += warps_.count) {
      const square_place at = square_place::in_square(tile, columns / tile_edge);
      RESIDUA_UNROLL
      for (int e = 0; e < 2; ++e)
        visit(at.row * tile_edge + warps_.row(), at.column * tile_edge + warps_.column() + e);
    }
    sync();
  }

  // A warp finds the entries of four tiles before it stores any, so that their loads are under way together.
  template <class Entry>
  RESIDUA_DEVICE void fill(const tile_matrix& to, Entry entry) const {
    for_each_square(to, false, [&](int top, int left) {
      fragment found[4];
      RESIDUA_UNROLL
      for (int index = 0; index < 8; ++index) {
        const int i = min_of(top + index / 4 * tile_edge, to.rows - tile_edge) + warps_.row();
        const int j = min_of(left + index / 2 % 2 * tile_edge, to.columns - tile_edge) + warps_.column();
        found[index / 2].element[index % 2] = entry(i, j + index % 2);
      }
      for_each_tile(to, top, left,
                    [&](int i, int j, int tile) { store_tile(warps_, to, i, j, found[tile]); });
    });
  }

  // A warp takes two by two tiles, so that each load serves two products. Past the edge, it repeats the last.
  RESIDUA_DEVICE void multiply(const product<by_tiles>& p) const {
    for_each_square(p.to, p.part != part::all, [&](int top, int left) {
      fragment sums[2][2] = {};  // Until the end, they are multiplied by the sign.
      for_each_tile(p.to, top, left, [&](int i, int j, int tile) {
        if (p.start.data != nullptr && (p.part == part::all || j <= i))
          sums[tile / 2][tile % 2] = p.sign * load_tile(warps_, p.start, i, j);
      });
      const double* const of_A[] = {&p.A(top, 0), &p.A(min_of(top + tile_edge, p.to.rows - tile_edge), 0)};
      const double* const of_B[] = {&p.B(left, 0),
                                    &p.B(min_of(left + tile_edge, p.to.columns - tile_edge), 0)};
      RESIDUA_UNROLL_BY(3)
      for (int k = 0; k < p.A.columns; k += tile_edge)
        block::detail::add_products<double>(warps_, sums, sums, of_A, of_B, k * tile_edge);
      for_each_tile(p.to, top, left, [&](int i, int j, int tile) {
        if (p.part == part::all || j <= i) store_product(p, i, j, p.sign * sums[tile / 2][tile % 2]);
      });
    });
  }

  RESIDUA_DEVICE void multiply(double* y, const double* start, double sign, const tile_matrix& A,
                               const double* x) const {
    multiply_by_rows<false>(warps_, y, start, sign, A, x);
  }
  RESIDUA_DEVICE void multiply(double* y, const double* start, double sign, const transpose<by_tiles>& A,
                               const double* x) const {
    multiply_by_rows<true>(warps_, y, start, sign, A.of, x);
  }
  template <class Operand>
  static RESIDUA_DEVICE Operand fetch(const Operand& A) {
    return A;
  }
  template <bool Transposed>
  RESIDUA_DEVICE void recur(const chain<by_tiles>& own) const {
    recur_by_rows<Transposed>(warps_, own);
  }

  template <class Visit>
  RESIDUA_DEVICE void in_turn(int count, Visit visit) const {
    RESIDUA_UNROLL_BY(1)
    for (int index = 0; index < count; ++index)
      visit(tile_team({opaque(warps_.lane), warps_.own, warps_.count}), index);
  }

  // A small matrix in the registers of one warp, and a larger one as a front with no neighbours.
  RESIDUA_DEVICE void invert_factor(const tile_matrix& Z, const tile_matrix& Zt, const tile_matrix& A,
                                    int pivots, double* scratch) const {
    const int size = A.rows;
    if (size <= 2 * tile_edge) {
      if (warps_.own == 0) {
        with_constant<1, 2>(size / tile_edge, [&](auto tiles) {
          invert_in_registers<decltype(tiles)::value>(warps_.lane, Z.data, Zt.data, A, pivots);
        });
      }
      sync();
      return;
    }
    const tile_matrix front = tile_matrix::in(scratch, size, size);
    for_each(size, size, [&](int i, int j) { front(i, j) = i >= j ? A(i, j) : 0; });
    block::detail::eliminate<double>(warps_, {scratch, size / tile_edge, false, false}, pivots, front.end(),
                                     [this] { sync(); });
    for_each(size, size, [&](int i, int j) { Z(i, j) = Zt(j, i) = i <= j ? front(i, j) : 0; });
  }

  [[nodiscard]] RESIDUA_DEVICE tile_team for_joins() const { return *this; }
  [[nodiscard]] RESIDUA_DEVICE const tile_warps& warps() const { return warps_; }

  RESIDUA_DEVICE void sync() const { meet(warps_); }

 private:
  [[nodiscard]] RESIDUA_DEVICE int rank() const { return warps_.own * lanes + warps_.lane; }

  // Deals the squares of two by two tiles to the warps, as visit(top, left), and ends on their barrier.
  template <class Visit>
  RESIDUA_DEVICE void for_each_square(const tile_matrix& A, bool is_lower, Visit visit) const {
    const int across = ceil_div(A.columns, 2 * tile_edge);
    const int count = is_lower ? block::detail::triangle(across) : ceil_div(A.rows, 2 * tile_edge) * across;
    RESIDUA_UNROLL_BY(1)
    for (int index = warps_.own; index < count; index += warps_.count) {
      const square_place at =
          is_lower ? square_place::in_triangle(index, across) : square_place::in_square(index, across);
      visit(2 * tile_edge * at.row, 2 * tile_edge * at.column);
    }
    sync();
  }
  // Calls visit(i, j, its number) for each tile of such a square that A has.
  template <class Visit>
  static RESIDUA_DEVICE void for_each_tile(const tile_matrix& A, int top, int left, Visit visit) {
    RESIDUA_UNROLL
    for (int tile = 0; tile < 4; ++tile) {
      const int i = top + tile / 2 * tile_edge, j = left + tile % 2 * tile_edge;
      if (i < A.rows && j < A.columns) visit(i, j, tile);
    }
  }

  RESIDUA_DEVICE void store_product(const product<by_tiles>& p, int top, int left, fragment tile) const {
    if (p.diagonal != nullptr && top == left)
      tile = plus_diagonal(warps_, tile, p.diagonal[top + warps_.row()]);
    if (p.part == part::symmetric && top == left) tile = mirrored(warps_, tile);
    if (p.part == part::symmetric && top != left)  // NOLINTNEXTLINE(readability-suspicious-call-argument)
      store_tile(warps_, p.to, left, top, transposed(warps_, tile));
    store_tile(warps_, p.to, top, left, tile);
  }

  tile_warps warps_;
};

}  // namespace residua::control::detail
