// Tiles of 8 x 8 elements, stored by rows, and their products. A full warp works on a tile.
#pragma once

#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

inline constexpr int tile_edge = 8;
inline constexpr int tile_elements = tile_edge * tile_edge;

// The tiles on and below the diagonal of a square of `size` by `size` tiles.
RESIDUA_HOST_DEVICE constexpr int triangle(int size) { return size * (size + 1) / 2; }

// A lane's part of a tile: two neighbours in one row, which are elements 2 lane and 2 lane + 1.
template <class F>
using fragment = vec<F, 2>;

template <class F>
RESIDUA_DEVICE fragment<F> operator+(const fragment<F>& a, const fragment<F>& b) {
  return {{a.element[0] + b.element[0], a.element[1] + b.element[1]}};
}
template <class F>
RESIDUA_DEVICE fragment<F> operator-(const fragment<F>& a, const fragment<F>& b) {
  return {{a.element[0] - b.element[0], a.element[1] - b.element[1]}};
}

// The full warps of a block, as one of them sees them. A ragged warp gets a number past any work.
struct tile_warps {
  int lane;
  int own;
  int count;

  template <class Group>
  static RESIDUA_DEVICE tile_warps of(Group group) {
    constexpr int idle = 1 << 24;
    return {group.lane(), group.in_full_warp() ? group.warp() : idle, group.full_warps()};
  }

  // Numbered from the other end, so that a second short job goes to the warps that the first left idle.
  [[nodiscard]] RESIDUA_DEVICE tile_warps reversed() const {
    return {lane, own < count ? count - 1 - own : own, count};
  }

  // Of the lane's fragment.
  [[nodiscard]] RESIDUA_DEVICE int row() const { return lane >> 2; }
  [[nodiscard]] RESIDUA_DEVICE int column() const { return 2 * (lane & 3); }

  template <class F>
  [[nodiscard]] RESIDUA_DEVICE fragment<F> identity() const {
    return {{F(column() == row()), F(column() + 1 == row())}};
  }
  template <class F>
  [[nodiscard]] RESIDUA_DEVICE fragment<F> load(const F* tile) const {
    return *reinterpret_cast<const fragment<F>*>(tile + 2 * lane);
  }
  template <class F>
  RESIDUA_DEVICE void store(F* tile, const fragment<F>& value) const {
    *reinterpret_cast<fragment<F>*>(tile + 2 * lane) = value;
  }
};

// For memory that may be global or shared, where the compiler would store each element by itself.
template <class F>
RESIDUA_DEVICE void store_anywhere(const tile_warps& warps, F* tile, const fragment<F>& value) {
#ifdef __CUDA_ARCH__
  F* const place = tile + 2 * warps.lane;
  if constexpr (limits<F>::single) {
    asm volatile("st.v2.f32 [%0], {%1, %2};" ::"l"(place), "f"(value.element[0]), "f"(value.element[1])
                 : "memory");
  } else {
    asm volatile("st.v2.f64 [%0], {%1, %2};" ::"l"(place), "d"(value.element[0]), "d"(value.element[1])
                 : "memory");
  }
#else
  warps.store(tile, value);
#endif
}

// Copies `count` consecutive tiles. No barrier.
template <class F>
RESIDUA_DEVICE void copy_tiles(const tile_warps& warps, F* to, const F* from, int count) {
  constexpr int in_flight = 4;
  RESIDUA_UNROLL_BY(1)
  for (int first = warps.own * in_flight; first < count; first += warps.count * in_flight) {
    fragment<F> tiles[in_flight] = {};
    RESIDUA_UNROLL
    for (int k = 0; k < in_flight; ++k) {
      if (first + k < count) tiles[k] = warps.load(from + first * tile_elements + k * tile_elements);
    }
    RESIDUA_UNROLL
    for (int k = 0; k < in_flight; ++k) {
      if (first + k < count) store_anywhere(warps, to + first * tile_elements + k * tile_elements, tiles[k]);
    }
  }
}

struct square_place {
  int row;
  int column;

  // Place `index` of a square, by rows.
  static RESIDUA_DEVICE square_place in_square(int index, int size) {
    const auto row = static_cast<int>(static_cast<unsigned>(index) / static_cast<unsigned>(size));
    return {row, index - row * size};
  }
  // Of its lower triangle. Rows size - 1 - r and r of that make row r of a rectangle.
  static RESIDUA_DEVICE square_place in_triangle(int index, int size) {
    const auto [r, along] = in_square(index, size + 1);
    return along < size - r ? square_place{size - 1 - r, along} : square_place{r, along - (size - r)};
  }
};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
// C += A B' over four columns, of which each lane of a row holds one. Any four will do if A and B agree, so
// the halves of a fragment serve as operands just as they lie, though the manual numbers their columns
// differently.
RESIDUA_DEVICE void add_on_tensor_cores(fragment<double>& c, double a, double b) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(c.element[0]), "+d"(c.element[1])
               : "d"(a), "d"(b));
}
// The same for two tiles, one above the other. On an H100 that takes the tensor cores no longer than one.
RESIDUA_DEVICE void add_on_tensor_cores(fragment<double>& upper, fragment<double>& lower, double a_upper,
                                        double a_lower, double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(upper.element[0]), "+d"(upper.element[1]), "+d"(lower.element[0]), "+d"(lower.element[1])
      : "d"(a_upper), "d"(a_lower), "d"(b));
#else
  add_on_tensor_cores(upper, a_upper, b);
  add_on_tensor_cores(lower, a_lower, b);
#endif
}
template <class F>
inline constexpr bool has_tensor_cores = std::is_same_v<F, double>;
#else
template <class F>
inline constexpr bool has_tensor_cores = false;
#endif

// sums(i, j) += A(i) B(j)' over the four columns in one half of each fragment, on the tensor cores.
template <class F, int Rows, int Columns>
RESIDUA_DEVICE void add_half_products(fragment<F> (&sums)[Rows][Columns], const fragment<F> (&A)[Rows],
                                      const fragment<F> (&B)[Columns], int half) {
  RESIDUA_UNROLL
  for (int j = 0; j < Columns; ++j) {
    const F b = B[j].element[half];
    RESIDUA_UNROLL
    for (int i = 1; i < Rows; i += 2)
      add_on_tensor_cores(sums[i - 1][j], sums[i][j], A[i - 1].element[half], A[i].element[half], b);
    if constexpr (Rows % 2 == 1) add_on_tensor_cores(sums[Rows - 1][j], A[Rows - 1].element[half], b);
  }
}

// sums(i, j) += A(i) B(j)', for tiles that lie `offset` elements after the pointers. With tensor cores, the
// two halves of the sum go to `sums` and `more_sums`, which may be the same.
template <class F, int Rows, int Columns>
RESIDUA_DEVICE void add_products(const tile_warps& warps, fragment<F> (&sums)[Rows][Columns],
                                 [[maybe_unused]] fragment<F> (&more_sums)[Rows][Columns],
                                 const F* const (&A)[Rows], const F* const (&B)[Columns], int offset) {
  if constexpr (has_tensor_cores<F>) {
    fragment<F> of_A[Rows];
    fragment<F> of_B[Columns];
    RESIDUA_UNROLL
    for (int i = 0; i < Rows; ++i) of_A[i] = warps.load(A[i] + offset);
    RESIDUA_UNROLL
    for (int j = 0; j < Columns; ++j) of_B[j] = warps.load(B[j] + offset);
    add_half_products(sums, of_A, of_B, 0);
    add_half_products(more_sums, of_A, of_B, 1);
  } else {
    constexpr int width = 16 / sizeof(F);
    RESIDUA_UNROLL
    for (int first = 0; first < tile_edge; first += width) {
      F of_A[Rows][width];
      RESIDUA_UNROLL
      for (int i = 0; i < Rows; ++i)
        load_vecs<width>(of_A[i], A[i] + (offset + warps.row() * tile_edge + first));
      RESIDUA_UNROLL
      for (int c = 0; c < 2 * Columns; ++c) {
        F of_B[width];
        load_vecs<width>(of_B, B[c / 2] + (offset + (warps.column() + c % 2) * tile_edge + first));
        RESIDUA_UNROLL
        for (int step = 0; step < Rows * width; ++step) {
          const int k = step / Rows;
          sums[step % Rows][c / 2].element[c % 2] += of_A[step % Rows][k] * of_B[k];
        }
      }
    }
  }
}

// A B', for two rows of `count` consecutive tiles.
template <class F>
RESIDUA_DEVICE fragment<F> row_product(const tile_warps& warps, const F* A, const F* B, int count) {
  fragment<F> sum[1][1] = {};
  fragment<F> more[1][1] = {};  // Two short chains of additions end sooner than a long one.
  RESIDUA_UNROLL_BY(1)
  for (; count >= 2; count -= 2, A += 2 * tile_elements, B += 2 * tile_elements) {
    add_products<F>(warps, sum, more, {A}, {B}, 0);
    add_products<F>(warps, sum, more, {A}, {B}, tile_elements);
  }
  if (count > 0) add_products<F>(warps, sum, more, {A}, {B}, 0);
  return has_tensor_cores<F> ? sum[0][0] + more[0][0] : sum[0][0];
}

// The two by two tiles of A B' from twice `corner` on, for squares of `size` by `size` tiles. Each load then
// serves two products. Past the edge, the last row or column is repeated.
template <class F>
RESIDUA_DEVICE void add_four_products(const tile_warps& warps, fragment<F> (&sums)[2][2], const F* A,
                                      const F* B, int size, square_place corner) {
  const auto row_of = [=](const F* square, int row) {
    return square + min_of(row, size - 1) * size * tile_elements;
  };
  const F* const of_A[] = {row_of(A, 2 * corner.row), row_of(A, 2 * corner.row + 1)};
  const F* const of_B[] = {row_of(B, 2 * corner.column), row_of(B, 2 * corner.column + 1)};
  RESIDUA_UNROLL_BY(2)
  for (int k = 0; k < size; ++k) add_products<F>(warps, sums, sums, of_A, of_B, k * tile_elements);
}

}  // namespace residua::block::detail
