// Matrices of a few tiles, in the registers of one warp. The result of a product lies just as an operand
// must, so a chain of them touches no memory.
#pragma once

#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/tile/diagonal_tile.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/control/detail/dense/tile_matrix.cuh>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// The sizes count tiles.
template <int Rows, int Columns>
struct register_matrix {
  fragment tile[Rows][Columns];

  template <class TileAt>
  static RESIDUA_DEVICE register_matrix of(TileAt tile_at) {
    register_matrix made;
    RESIDUA_UNROLL
    for (int i = 0; i < Rows; ++i) {
      RESIDUA_UNROLL
      for (int j = 0; j < Columns; ++j) made.tile[i][j] = tile_at(i, j);
    }
    return made;
  }

  RESIDUA_DEVICE register_matrix operator-() const {
    return of([&](int i, int j) { return fragment{{-tile[i][j].element[0], -tile[i][j].element[1]}}; });
  }
};

// The block of A, or of A', whose corner is at (top, left).
template <int Rows, int Columns, bool Transposed = false>
RESIDUA_DEVICE register_matrix<Rows, Columns> load(const tile_warps& warp, const tile_matrix& A, int top = 0,
                                                   int left = 0) {
  return register_matrix<Rows, Columns>::of([&](int i, int j) {
    return load_tile<Transposed>(warp, A, top + i * tile_edge, left + j * tile_edge);
  });
}

template <int Rows, int Columns>
RESIDUA_DEVICE void store(const tile_warps& warp, const tile_matrix& to,
                          const register_matrix<Rows, Columns>& A) {
  RESIDUA_UNROLL
  for (int index = 0; index < Rows * Columns; ++index) {
    const int i = index / Columns, j = index % Columns;
    store_tile(warp, to, i * tile_edge, j * tile_edge, A.tile[i][j]);
  }
}

template <int Size>
RESIDUA_DEVICE void store_diagonal(const tile_warps& warp, double* to, const register_matrix<Size, Size>& A) {
  if (warp.column() != (warp.row() & ~1)) return;
  RESIDUA_UNROLL
  for (int i = 0; i < Size; ++i) {
    const fragment& tile = A.tile[i][i];
    to[i * tile_edge + warp.row()] = (warp.row() & 1) != 0 ? tile.element[1] : tile.element[0];
  }
}

// A vector is a row of tiles that has it in every row.
template <int Size>
RESIDUA_DEVICE register_matrix<1, Size> load_vector(const tile_warps& warp, const double* from) {
  return register_matrix<1, Size>::of(
      [&](int /*only*/, int j) { return load_entries(warp, from + j * tile_edge); });
}
template <int Size>
RESIDUA_DEVICE void store_vector(const tile_warps& warp, double* to, const register_matrix<1, Size>& x) {
  RESIDUA_UNROLL
  for (int j = 0; j < Size; ++j) store_entries(warp, to + j * tile_edge, x.tile[0][j]);
}

// The lane's share of row i of tiles of A, times x. Only the first `columns` tiles count.
template <int Rows, int Columns>
RESIDUA_DEVICE double lane_product(const register_matrix<Rows, Columns>& A, int i,
                                   const register_matrix<1, Columns>& x, int columns = Columns) {
  fragment sums{};
  RESIDUA_UNROLL
  for (int step = 0; step < 2 * Columns; ++step) {
    const int j = step / 2, e = step % 2;
    const double a = A.tile[i][j].element[e], b = x.tile[0][j].element[e];
    if (j < columns) sums.element[e] = j == 0 ? a * b : sums.element[e] + a * b;
  }
  return sums.element[0] + sums.element[1];
}

// start + A x
template <int Rows, int Columns>
RESIDUA_DEVICE register_matrix<1, Rows> plus_times_vector(const tile_warps& warp,
                                                          const register_matrix<1, Rows>& start,
                                                          const register_matrix<Rows, Columns>& A,
                                                          const register_matrix<1, Columns>& x) {
  return register_matrix<1, Rows>::of(
      [&](int /*only*/, int i) { return plus_row_sums(warp, start.tile[0][i], lane_product(A, i, x)); });
}

// sums(i, j) += A(i) B(j)'. Without tensor cores, the lanes hand each other two columns at a time.
template <class F, int Rows, int Columns>
RESIDUA_DEVICE void add_tile_products([[maybe_unused]] const tile_warps& warp,
                                      block::detail::fragment<F> (&sums)[Rows][Columns],
                                      const block::detail::fragment<F> (&A)[Rows],
                                      const block::detail::fragment<F> (&B)[Columns]) {
  if constexpr (block::detail::has_tensor_cores<F>) {
    RESIDUA_UNROLL
    for (int half = 0; half < 2; ++half) block::detail::add_half_products(sums, A, B, half);
  } else {
    const auto from = [](const block::detail::fragment<F>& tile, int lane) {
      return block::detail::fragment<F>{{__shfl_sync(block::detail::all_lanes, tile.element[0], lane),
                                         __shfl_sync(block::detail::all_lanes, tile.element[1], lane)}};
    };
    RESIDUA_UNROLL_BY(1)
    for (int holder = 0; holder < 4; ++holder) {
      block::detail::fragment<F> of_A[Rows];
      RESIDUA_UNROLL
      for (int i = 0; i < Rows; ++i) of_A[i] = from(A[i], 4 * warp.row() + holder);
      RESIDUA_UNROLL
      for (int c = 0; c < 2 * Columns; ++c) {
        const auto of_B = from(B[c / 2], 4 * (warp.column() + c % 2) + holder);
        RESIDUA_UNROLL
        for (int step = 0; step < 2 * Rows; ++step)
          sums[step / 2][c / 2].element[c % 2] += of_A[step / 2].element[step % 2] * of_B.element[step % 2];
      }
    }
  }
}

// C + A B'
template <int Rows, int Columns, int Depth>
RESIDUA_DEVICE register_matrix<Rows, Columns> plus_product(const tile_warps& warp,
                                                           register_matrix<Rows, Columns> C,
                                                           const register_matrix<Rows, Depth>& A,
                                                           const register_matrix<Columns, Depth>& B) {
  RESIDUA_UNROLL
  for (int k = 0; k < Depth; ++k) {
    fragment of_A[Rows], of_B[Columns];
    RESIDUA_UNROLL
    for (int i = 0; i < Rows; ++i) of_A[i] = A.tile[i][k];
    RESIDUA_UNROLL
    for (int j = 0; j < Columns; ++j) of_B[j] = B.tile[j][k];
    add_tile_products<double>(warp, C.tile, of_A, of_B);
  }
  return C;
}

// A B'
template <int Rows, int Columns, int Depth>
RESIDUA_DEVICE register_matrix<Rows, Columns> product_of(const tile_warps& warp,
                                                         const register_matrix<Rows, Depth>& A,
                                                         const register_matrix<Columns, Depth>& B) {
  return plus_product(warp, register_matrix<Rows, Columns>{}, A, B);
}

template <int Rows, int Columns>
RESIDUA_DEVICE register_matrix<Columns, Rows> transposed(const tile_warps& warp,
                                                         const register_matrix<Rows, Columns>& A) {
  return register_matrix<Columns, Rows>::of([&](int i, int j) { return transposed(warp, A.tile[j][i]); });
}

// The symmetric matrix with the same lower triangle.
template <int Size>
RESIDUA_DEVICE register_matrix<Size, Size> mirrored(const tile_warps& warp,
                                                    const register_matrix<Size, Size>& A) {
  return register_matrix<Size, Size>::of([&](int i, int j) {
    if (i == j) return mirrored(warp, A.tile[i][i]);
    return i > j ? A.tile[i][j] : transposed(warp, A.tile[j][i]);
  });
}

template <int Size>
struct register_diagonal {
  double entry[Size] = {};  // In the lane's row of each tile.

  // Of zeros if `from` is null.
  RESIDUA_DEVICE register_diagonal(const tile_warps& warp, const double* from, int first) {
    RESIDUA_UNROLL
    for (int i = 0; i < Size; ++i) {
      if (from != nullptr) entry[i] = from[first + i * tile_edge + warp.row()];
    }
  }
};

template <int Size>
RESIDUA_DEVICE register_matrix<Size, Size> plus_diagonal(const tile_warps& warp,
                                                         register_matrix<Size, Size> A,
                                                         const register_diagonal<Size>& diagonal) {
  RESIDUA_UNROLL
  for (int i = 0; i < Size; ++i) A.tile[i][i] = plus_diagonal(warp, A.tile[i][i], diagonal.entry[i]);
  return A;
}

// A diag(scales)
template <int Rows, int Columns>
RESIDUA_DEVICE register_matrix<Rows, Columns> times_diagonal(const tile_warps& warp,
                                                             const register_matrix<Rows, Columns>& A,
                                                             const double* scales) {
  const auto factors = load_vector<Columns>(warp, scales);
  return register_matrix<Rows, Columns>::of([&](int i, int j) {
    const fragment &tile = A.tile[i][j], &by = factors.tile[0][j];
    return fragment{{tile.element[0] * by.element[0], tile.element[1] * by.element[1]}};
  });
}

// Where G G' = A.
template <int Size>
struct inverse_factor {
  register_matrix<Size, Size> Z;   // G^-T
  register_matrix<Size, Size> Zt;  // G^-1
};

// Only the lower triangle of A counts, and past its first `pivots` rows it is the identity.
RESIDUA_DEVICE inverse_factor<1> invert_factor(const tile_warps& warp, const register_matrix<1, 1>& A,
                                               int pivots) {
  // With only one place to stop, the compiler can fill the pivots' waits with other work.
  const fragment Z = block::detail::transposed_inverse_factor(
      warp, A.tile[0][0], pivots <= tile_edge / 2 ? tile_edge / 2 : tile_edge);
  return {{{{Z}}}, {{{transposed(warp, Z)}}}};
}

// With L = A(1, 0) G0^-T, the factor is [G0 0; L G1], where G1 G1' = A(1, 1) - L L'.
RESIDUA_DEVICE inverse_factor<2> invert_factor(const tile_warps& warp, const register_matrix<2, 2>& A,
                                               int pivots) {
  const auto tile = [&](int i, int j) { return register_matrix<1, 1>{{{A.tile[i][j]}}}; };
  const inverse_factor<1> first = invert_factor(warp, tile(0, 0), tile_edge);
  const auto L = product_of(warp, tile(1, 0), first.Zt);
  const auto ZLt = product_of(warp, first.Z, L);
  const inverse_factor<1> second =
      invert_factor(warp, plus_product(warp, tile(1, 1), -L, L), pivots - tile_edge);
  const fragment above = product_of(warp, -ZLt, second.Zt).tile[0][0];
  const fragment below = product_of(warp, second.Zt, -ZLt).tile[0][0];
  return {{{{first.Z.tile[0][0], above}, {{}, second.Z.tile[0][0]}}},
          {{{first.Zt.tile[0][0], {}}, {below, second.Zt.tile[0][0]}}}};
}

}  // namespace residua::control::detail
