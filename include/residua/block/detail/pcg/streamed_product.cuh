// A v for strips that stay in memory, by a block of any size and in few registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/simt/prefetch.cuh>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// `Lanes` adjacent lanes walk along `Rows` rows of one knot together, each fetching `Columns` columns at a
// time. Their loads are contiguous, and each element of v that a lane fetches serves all the rows.
//
// Threads with 128 registers are `HighRegisterBudget`. If states mostly have one `UsualSize`, known when
// compiling, they then fetch whole rows at once.
template <int Rows, int Lanes, int Columns, bool HighRegisterBudget = false, int UsualSize = 0>
struct tiling {
  static constexpr int rows = Rows;
  static constexpr int lanes = Lanes;
  static constexpr int columns = Columns;
  static constexpr bool high_register_budget = HighRegisterBudget;
  static constexpr int usual_size = UsualSize;
};

// The rows of a tile, when a knot is split evenly into the fewest tiles of at most `max_rows` rows.
RESIDUA_HOST_DEVICE constexpr int even_rows(int state_size, int max_rows) {
  return ceil_div(state_size, ceil_div(state_size, max_rows));
}

// Loads in flight hide the cache's latency, but must leave room for the solver in 64 registers.
template <class T, int StateSize>
RESIDUA_HOST_DEVICE constexpr auto choose_tiling() {
  constexpr bool single = limits<T>::single;
  constexpr int wide_rows = even_rows(StateSize, single ? 7 : 5);
  if constexpr (StateSize <= 4) {
    return tiling<even_rows(StateSize, 2), 2, single ? 6 : 3>{};
  } else if constexpr (StateSize <= 8) {
    return tiling<even_rows(StateSize, single ? 4 : 2), single ? 4 : 8, single ? 6 : 3>{};
  } else if constexpr (StateSize <= 16) {
    return tiling<wide_rows, single ? 8 : 16, single ? 6 : 1>{};
  } else {
    return tiling<wide_rows, 16, single ? 4 : 1>{};
  }
}

template <class T, int StateSize>
using tiling_for = decltype(choose_tiling<T, StateSize>());

template <int Width, class T>
RESIDUA_DEVICE vec<T, Width> load_if(bool wanted, const T* first) {
  vec<T, Width> loaded{};
  if (wanted) loaded = *reinterpret_cast<const vec<T, Width>*>(first);
  return loaded;
}

// Adds a lane's next columns, from `top` on, to its sums. Only `rows` rows and `columns` columns exist.
template <int Width, class Tiling, class Sum, class T, class V>
RESIDUA_DEVICE void add_columns(Sum (&sums)[Tiling::rows], const T* top, int pitch, const V* v, int rows,
                                int columns) {
  // Where registers allow a pointer to each row, a missing row rereads the first and needs no test.
  constexpr bool rereads = Tiling::high_register_budget;
  RESIDUA_UNROLL
  for (int ahead = 0; ahead < Tiling::lanes * Tiling::columns; ahead += Tiling::lanes * Width) {
    const bool inside = ahead == 0 || ahead < columns;
    const auto piece = load_if<Width>(inside, v + ahead);
    RESIDUA_UNROLL
    for (int i = 0; i < Tiling::rows; ++i) {
      const auto entry = load_if<Width>(inside && (rereads || i < rows),
                                        top + (!rereads || i < rows ? i : 0) * pitch + ahead);
      RESIDUA_UNROLL
      for (int j = 0; j < Width; ++j) sums[i].add_product(entry.element[j], piece.element[j]);
    }
  }
}

template <int Width, class Tiling, class Sum, class Group, class T, class V, class Emit>
RESIDUA_DEVICE void tiled_product(Group group, const T* A, const V* v, extent size, knot_range own,
                                  Emit& emit) {
  using folding = row_fold<Tiling::rows, Tiling::lanes>;
  constexpr int tiles_per_warp = warp_size / Tiling::lanes;
  if (!group.in_full_warp()) return;

  const int n = size.state_size;
  const int tiles_per_knot = ceil_div(n, Tiling::rows);
  const int tiles = own.count * tiles_per_knot;
  const auto mine = folding::rows_of(group.lane());
  // On an H100, prefetching gains 2% for a batch of 36 states, and loses 7% for one of 70.
  const bool prefetches = Tiling::high_register_budget && n <= 48;

  RESIDUA_UNROLL_BY(1)
  for (int base = group.warp() * tiles_per_warp; base < tiles; base += group.full_warps() * tiles_per_warp) {
    const int tile = base + group.lane() / Tiling::lanes;
    const int knot = static_cast<int>(static_cast<unsigned>(tile) / static_cast<unsigned>(tiles_per_knot));
    const int row_in_knot = (tile - knot * tiles_per_knot) * Tiling::rows;
    const int first_row = knot * n + row_in_knot;
    const int rows = n % Tiling::rows == 0 ? Tiling::rows : n - row_in_knot;

    if (const int next = base + group.full_warps() * tiles_per_warp; prefetches && next < tiles) {
      const int row = next / tiles_per_knot * n + next % tiles_per_knot * Tiling::rows;
      prefetch_to_l2(A + row * size.strip_width(),
                     min_of(tiles_per_warp * Tiling::rows, own.count * n - row) * size.strip_width(),
                     group.lane(), warp_size);
    }

    Sum sums[Tiling::rows];
    const int end = tile < tiles ? size.end_column(own.first + knot) : 0;
    RESIDUA_UNROLL_BY(1)
    for (int column = size.first_column(own.first + knot) + group.lane() % Tiling::lanes * Width;
         column < end; column += Tiling::lanes * Tiling::columns) {
      add_columns<Width, Tiling>(sums, A + (first_row * size.strip_width() + column), size.strip_width(),
                                 v + ((knot - 1) * n + column), rows, end - column);
      if (size.strip_width() <= Tiling::lanes * Tiling::columns) break;  // Lets a known size unroll the loop.
    }

    folding::fold(sums, group.lane());
    RESIDUA_UNROLL
    for (int i = 0; i < folding::kept; ++i) {
      if (tile < tiles && i < mine.count && mine.first + i < rows) emit(first_row + mine.first + i, sums[i]);
    }
  }
}

// Calls emit(row, Sum) once for each row of A v in the `own` knots, from the thread that holds it. A, v and
// the rows start at the first of those. v is unpadded. Only a group with a full warp may take a part. No
// barrier. `InPairs` compiles a second loop, which loads two elements at once where they are aligned.
template <class Tiling, class Sum, bool InPairs = std::is_same_v<Sum, plain_sum<float>>, class Group, class T,
          class V, class Emit>
RESIDUA_DEVICE void streamed_product(Group group, const T* A, const V* v, extent size, knot_range own,
                                     Emit emit) {
  if (!group.has_full_warp()) {
    RESIDUA_UNROLL_BY(1)
    for (int row = group.rank; row < size.unknowns(); row += group.size) {
      emit(row, row_product<Sum>(A, v, size, row));
    }
    return;
  }
  constexpr std::size_t widening = sizeof(V) / sizeof(T);  // NOLINT(bugprone-sizeof-expression): V may be T.
  const auto addresses = reinterpret_cast<std::uintptr_t>(A) | reinterpret_cast<std::uintptr_t>(v) / widening;
  [[maybe_unused]] const bool in_pairs = size.state_size % 2 == 0 && addresses % sizeof(vec<T, 2>) == 0;
  if constexpr (Tiling::usual_size > 0) {
    using whole_rows =
        tiling<Tiling::rows, Tiling::lanes, 2 * ceil_div(3 * Tiling::usual_size, 2 * Tiling::lanes)>;
    if (in_pairs && size.state_size == Tiling::usual_size)
      return tiled_product<2, whole_rows, Sum>(group.with_opaque_rank(), A, v,
                                               {Tiling::usual_size, size.knots}, own, emit);
  } else if constexpr (InPairs) {
    if (in_pairs) return tiled_product<2, Tiling, Sum>(group.with_opaque_rank(), A, v, size, own, emit);
  }
  tiled_product<1, Tiling, Sum>(group.with_opaque_rank(), A, v, size, own, emit);
}

}  // namespace residua::block::detail
