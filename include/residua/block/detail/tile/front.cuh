// The elimination of one knot: a partial Cholesky factorisation of its stacked blocks, its *front*.
//
//   before     after      where D = G G'
//   [ D  ]     [ G^-T ]
//   [ Cr ]     [ Wr   ]   Wr = Cr G^-T, for the coupling Cr = S(right, knot)
//   [ Cl ]     [ Wl   ]   Wl = Cl G^-T, likewise for the neighbour on the left
//
// Then D(right) -= Wr Wr', D(left) -= Wl Wl' and S(left, right) = -Wl Wr'. Every order of elimination is a
// sequence of these steps. Duff and Reid, "The multifrontal solution of indefinite sparse symmetric linear
// equations", ACM Trans. Math. Softw. 9 (1983).
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/tile/diagonal_tile.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// Three squares of `size` by `size` tiles, one above the other, by rows of tiles. A missing neighbour's
// square is never touched, and the left one needs no memory then.
template <class F>
struct front {
  F* base;
  int size;
  bool has_right;
  bool has_left;
  bool is_packed = false;  // The tiles below the diagonal of the first square are left out, as G^-T has none.

  static RESIDUA_HOST_DEVICE constexpr int tiles(int size, bool has_left) {
    return (has_left ? 3 : 2) * size * size;
  }
  static RESIDUA_HOST_DEVICE constexpr int packed_tiles(int size, bool has_left) {
    return tiles(size, has_left) - triangle(size - 1);
  }

  [[nodiscard]] RESIDUA_DEVICE F* at(int row, int column) const {
    const int left_out = is_packed ? triangle(min_of(row, size - 1)) : 0;
    return base + (row * size + column - left_out) * tile_elements;
  }
  [[nodiscard]] RESIDUA_DEVICE F* right() const { return at(size, 0); }
  [[nodiscard]] RESIDUA_DEVICE F* left() const { return at(2 * size, 0); }

  // The rows of the couplings that exist.
  [[nodiscard]] RESIDUA_DEVICE int first_coupling() const { return has_right ? size : 2 * size; }
  [[nodiscard]] RESIDUA_DEVICE int end_of_couplings() const { return has_left ? 3 * size : 2 * size; }

  // After elimination, for a knot of n states. A failed pivot spoils all that follow it, in this knot and in
  // those that it updates.
  [[nodiscard]] RESIDUA_DEVICE bool has_failed(int n) const {
    const int last = n - 1;
    const F inverse = at(last / tile_edge, last / tile_edge)[last % tile_edge * (tile_edge + 1)];
    return !(inverse > 0 && is_finite(inverse));
  }
};

// G(p, p)^-T into the front, and its transpose into `inverse`. One warp makes the call.
template <class F>
RESIDUA_DEVICE void factor_diagonal_tile(const tile_warps& warps, const front<F>& knot, int n, int p,
                                         F* inverse) {
  const auto D = warps.load(knot.at(p, p)) - row_product<F>(warps, knot.at(p, 0), knot.at(p, 0), p);
  const fragment<F> transposed = transposed_inverse_factor(warps, D, n - p * tile_edge);
  RESIDUA_UNROLL
  for (int e = 0; e < 2; ++e) inverse[(warps.column() + e) * tile_edge + warps.row()] = transposed.element[e];
  warps.store(knot.at(p, p), transposed);
}

// Left-looking, by columns of tiles. G^-T is I G^-T, so the rows of the identity take the same steps as those
// of the couplings, in the place of the upper triangle of D, which is not read. Past n states, D is the
// identity.
//
// `inverse` is a tile of scratch. Follows a barrier of the warps, and ends on one.
template <class F, class Barrier>
RESIDUA_DEVICE void eliminate(const tile_warps& warps, const front<F>& knot, int n, F* inverse,
                              Barrier barrier) {
  const int size = knot.size;
  const int others = size - 1 + knot.end_of_couplings() - knot.first_coupling();  // All but the pivots' row.
  // The diagonal tile costs about four others, so warp 0, which has it, skips four rounds of those.
  const int head_start = 4 * (warps.count - 1);
  const int turn = warps.reversed().own;
  const int first_turn = warps.own == 0 ? head_start + turn : turn;

  RESIDUA_UNROLL_BY(1)
  for (int p = 0; p < size; ++p) {
    const auto other_row = [&](int index) {
      return index < size - 1 ? index + int{index >= p} : index - (size - 1) + knot.first_coupling();
    };
    // A(i, p) -= the sum over k < p of A(i, k) G(p, k)'
    if (warps.own == 0) factor_diagonal_tile(warps, knot, n, p, inverse);
    RESIDUA_UNROLL_BY(1)
    for (int index = p == 0 ? others : first_turn; index < others;
         index += index < head_start ? warps.count - 1 : warps.count) {
      const int i = other_row(index);
      const int first = i < p ? i : 0;
      const fragment<F> A = i < p ? fragment<F>{} : warps.load(knot.at(i, p));
      warps.store(knot.at(i, p), A - row_product<F>(warps, knot.at(i, first), knot.at(p, first), p - first));
    }
    barrier();

    // A(i, p) = A(i, p) G(p, p)^-T, two rows at a time.
    RESIDUA_UNROLL_BY(1)
    for (int index = turn; index < others; index += 2 * warps.count) {
      const bool has_two = index + warps.count < others;
      const int rows[] = {other_row(index), other_row(has_two ? index + warps.count : index)};
      fragment<F> solved[2][1] = {};
      add_products<F>(warps, solved, solved, {knot.at(rows[0], p), knot.at(rows[1], p)}, {inverse}, 0);
      __syncwarp();  // The other lanes have read this one's part.
      warps.store(knot.at(rows[0], p), solved[0][0]);
      if (has_two) warps.store(knot.at(rows[1], p), solved[1][0]);
    }
    barrier();
  }
}

// Copies an eliminated front, whose right coupling exists, into a packed one. No barrier.
template <class F>
RESIDUA_DEVICE void pack(const tile_warps& warps, const front<F>& packed, const front<F>& knot) {
  RESIDUA_UNROLL_BY(1)
  for (int i = warps.own; i < knot.size - 1; i += warps.count)
    copy_tiles({warps.lane, 0, 1}, packed.at(i, i), knot.at(i, i), knot.size - i);
  const int last = knot.size - 1;  // From its diagonal tile on, the two are alike.
  copy_tiles(warps, packed.at(last, last), knot.at(last, last),
             1 + (knot.end_of_couplings() - knot.size) * knot.size);
}

// Where a block of the Schur complement goes.
template <class F>
struct update_target {
  F* tiles = nullptr;
  bool is_packed = false;      // It has only the lower triangle, by rows.
  const F* earlier = nullptr;  // Tiles laid out alike, which are added.
};

template <class F>
struct update_targets {
  update_target<F> right;  // The lower triangle of -Wr Wr'.
  update_target<F> left;   // That of -Wl Wl'.
  // As the front of the neighbour that is eliminated next will hold it: -Wl Wr', or for the left one -Wr Wl'.
  update_target<F> coupling;
  bool right_is_next = true;
};

// Takes two by two tiles of products, from twice `corner` on, off a target: a square, or a lower triangle.
template <class F, class Store>
RESIDUA_DEVICE void store_update(const tile_warps& warps, const update_target<F>& target, int size,
                                 square_place corner, bool is_square, const fragment<F> (&sums)[2][2],
                                 Store store) {
  const int j = 2 * corner.column;
  RESIDUA_UNROLL
  for (int down = 0; down < 2; ++down) {
    const int i = 2 * corner.row + down;
    if (i >= size) break;
    const bool has_two = j + 1 < (is_square ? size : i + 1);
    const int offset = ((target.is_packed ? triangle(i) : i * size) + j) * tile_elements;
    fragment<F> earlier[2] = {};
    if (target.earlier != nullptr) {
      earlier[0] = warps.load(target.earlier + offset);
      if (has_two) earlier[1] = warps.load(target.earlier + offset + tile_elements);
    }
    auto* const place = reinterpret_cast<fragment<F>*>(target.tiles + offset) + warps.lane;
    store(place, earlier[0] - sums[down][0]);
    if (has_two) store(place + warp_size, earlier[1] - sums[down][1]);
  }
}

// Forms the Schur complement of an eliminated knot, and writes it by store(place, fragment). No barrier.
template <class F, class Store>
RESIDUA_DEVICE void update_neighbours(const tile_warps& warps, const front<F>& knot,
                                      const update_targets<F>& targets, Store store) {
  const int size = knot.size;
  const int pairs = ceil_div(size, 2);
  const int end_of_right = knot.has_right ? triangle(pairs) : 0;
  const int end_of_left = end_of_right + (knot.has_left ? triangle(pairs) : 0);
  const int tasks = end_of_left + (knot.has_left && knot.has_right ? pairs * pairs : 0);
  RESIDUA_UNROLL_BY(1)
  for (int task = warps.own; task < tasks; task += warps.count) {
    const bool of_right = task < end_of_right;
    const bool couples = task >= end_of_left;
    const update_target<F> unless_right = couples ? targets.coupling : targets.left;
    const update_target<F> target = of_right ? targets.right : unless_right;
    const bool A_is_right = couples ? !targets.right_is_next : of_right;
    const bool B_is_right = couples ? targets.right_is_next : of_right;
    const F* A = A_is_right ? knot.right() : knot.left();
    const F* B = B_is_right ? knot.right() : knot.left();
    const int of_triangle = of_right ? task : task - end_of_right;
    const square_place corner = couples ? square_place::in_square(task - end_of_left, pairs)
                                        : square_place::in_triangle(of_triangle, pairs);
    fragment<F> sums[2][2] = {};
    add_four_products(warps, sums, A, B, size, corner);
    store_update(warps, target, size, corner, couples, sums, store);
  }
}

}  // namespace residua::block::detail
