// The Schur complement of one knot by its own lanes, for a factor in shared memory that `fits_lanes`.
//
// Put a knot's Wl and Wr side by side as W. The upper triangle of W'W then holds all three updates: the
// coupling whole, and of each neighbour's D the upper triangle, which is all that an elimination uses. A
// thread takes a square tile of it, so that each element that it loads serves several products.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/factor_view.hpp>
#include <residua/block/detail/words.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

RESIDUA_HOST_DEVICE constexpr int schur_tile_count(int size) { return size / 2 * (size / 2 + 1) / 2; }

// W has two `Sides`, or only the first. A tile is as many square cells across, and no cell straddles two
// blocks.
template <class Factor, int Sides>
class schur_tile {
  using T = typename Factor::value_type;
  static constexpr int size = Factor::capacity;
  static constexpr int width = Factor::width;
  static constexpr int cell = 2;
  static_assert(width % cell == 0);
  static constexpr int edge = Sides * cell;
  static constexpr int cells = Sides * Sides;
  static constexpr int across = size / cell;

 public:
  // Rows r and across - 1 - r of the triangle make one row of a rectangle, in which the tiles are numbered.
  RESIDUA_DEVICE explicit schur_tile(unsigned number) {
    const auto r = static_cast<int>(number / (across + 1));
    const int along = static_cast<int>(number) - r * across;
    const bool wraps = along >= across;
    RESIDUA_UNROLL
    for (int i = 0; i < Sides; ++i) {
      rows_[i] = place::of((wraps ? across - 1 - r : r) * edge + i * cell);
      columns_[i] = place::of((wraps ? along - 1 - r : along) * edge + i * cell);
    }
  }

  RESIDUA_DEVICE void update(const Factor& factor, const schur_sides& sides) const {
    const auto columns_of_W = [&](place at) {
      return factor.base + ((at.second ? sides.second.W : sides.first.W) + at.index * factor.column_pitch);
    };
    const T* for_rows[Sides];
    const T* for_columns[Sides];
    RESIDUA_UNROLL
    for (int i = 0; i < Sides; ++i) {
      for_rows[i] = columns_of_W(rows_[i]);
      for_columns[i] = columns_of_W(columns_[i]);
    }
    T products[edge][edge] = {};  // By column and row.
    RESIDUA_UNROLL
    for (int k = 0; k < size; k += width) {
      T of_rows[edge][width];
      T of_columns[edge][width];
      RESIDUA_UNROLL
      for (int i = 0; i < edge; ++i) {
        load_words<width>(of_rows[i], for_rows[i / cell] + i % cell * factor.column_pitch + k);
        load_words<width>(of_columns[i], for_columns[i / cell] + i % cell * factor.column_pitch + k);
      }
      RESIDUA_UNROLL
      for (int i = 0; i < width * edge * edge; ++i) {
        const int row = i % edge;
        const int column = i / edge % edge;
        products[column][row] += of_rows[row][i / (edge * edge)] * of_columns[column][i / (edge * edge)];
      }
    }
    subtract(factor, sides, products);
  }

 private:
  // Where a cell starts among the columns of W.
  struct place {
    bool second;  // Which of the two blocks.
    int index;    // Within it.

    static RESIDUA_DEVICE place of(int column) {
      const bool second = Sides == 2 && column >= size;
      return {second, second ? column - size : column};
    }
  };

  // A store stops later loads from starting early, so all loads come first.
  RESIDUA_DEVICE void subtract(const Factor& factor, const schur_sides& sides,
                               const T (&products)[edge][edge]) const {
    T* targets[cells];
    bool exists[cells];
    T results[cells][cell][cell] = {};
    RESIDUA_UNROLL
    for (int i = 0; i < cells; ++i) {
      const place row = rows_[i % Sides];
      const place column = columns_[i / Sides];
      // A tile on the diagonal may hold a cell of the coupling's mirror image, which is not stored.
      const int in_second_row = column.second ? sides.second.D : schur_sides::missing;
      const int in_first_row = column.second ? sides.coupling : sides.first.D;
      const int block = row.second ? in_second_row : in_first_row;
      exists[i] = block != schur_sides::missing;
      targets[i] = factor.base + ((exists[i] ? block : 0) + column.index * factor.column_pitch + row.index);
      RESIDUA_UNROLL
      for (int c = 0; c < cell; ++c) {
        if (exists[i] && row.second == column.second)
          load_words<cell>(results[i][c], targets[i] + c * factor.column_pitch);
      }
    }
    RESIDUA_UNROLL
    for (int i = 0; i < cells * cell; ++i) {
      const int which = i / cell;
      T(&result)[cell] = results[which][i % cell];
      RESIDUA_UNROLL
      for (int r = 0; r < cell; ++r)
        result[r] -= products[which / Sides * cell + i % cell][which % Sides * cell + r];
      if (exists[which]) store_words<cell>(targets[which] + i % cell * factor.column_pitch, result);
    }
  }

  place rows_[Sides];
  place columns_[Sides];
};

}  // namespace residua::block::detail
