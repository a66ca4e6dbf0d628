// One thread's tiles of S and Pinv, held on chip as a resident_plan says.
#pragma once

#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/pcg/resident_plan.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

enum class matrix : std::uint8_t { S, Pinv };

// Where a thread's tile lies. Threads beyond the last knot hold zeros.
struct tile_place {
  int knot;
  int first_row;  // Within the knot.
  int lane;       // Among the threads that share the rows.
};

// `Plan::get()` is a constant resident_plan. Every loop here unrolls, or the tiles would leave the registers.
template <class T, class Plan>
class resident_matrices {
  static constexpr int width = Plan::get().vec_size();
  static constexpr int rows = Plan::get().rows;
  static constexpr int lanes = Plan::get().lanes;
  static constexpr int columns = Plan::get().columns();
  static constexpr int column_vecs = Plan::get().column_vecs();
  static constexpr int knot_vecs = Plan::get().knot_vecs();
  static constexpr int tile_entries = Plan::get().tile_entries();
  static constexpr int tile_vecs = Plan::get().tile_vecs();
  static constexpr int register_vecs = Plan::get().register_vecs();

 public:
  using vec_type = vec<T, width>;

  // `overflow` is this thread's first vec in shared memory; its others follow a warp's width apart.
  RESIDUA_DEVICE explicit resident_matrices(vec_type* overflow) : overflow_(overflow) {}

  // Call it for Pinv first: what goes to shared memory then passes through registers that are still free.
  // `strips` starts at `first_knot`.
  template <matrix Which>
  RESIDUA_DEVICE void load(const T* strips, extent size, int first_knot, tile_place place) {
    const int n = size.state_size;
    const bool used[3] = {place.knot > 0 && place.knot < size.knots, place.knot < size.knots,
                          place.knot + 1 < size.knots};
    const T* corner =
        strips + (used[1] ? ((place.knot - first_knot) * n + place.first_row) * 3 * n + place.lane : 0);
    RESIDUA_UNROLL
    for (int index = tile_vecs - 1; index >= 0; --index) {
      vec_type entries;
      RESIDUA_UNROLL
      for (int i = 0; i < width; ++i) {
        const int entry = index * width + i;
        const int row = entry % rows;
        const int column = entry / rows % columns * lanes;
        const int block = entry / rows / columns;
        const bool present =
            entry < tile_entries && used[block % 3] && place.first_row + row < n && place.lane + column < n;
        entries.element[i] = present ? corner[(3 * row + block) * n + column] : 0;
      }
      put(first_vec<Which> + index, entries);
    }
  }

  // Where a knot's element belongs among that knot's vecs, so that each lane's columns are contiguous.
  static RESIDUA_DEVICE int position_in_knot(int element) {
    const int column = element / lanes;
    return (column / width * lanes + element % lanes) * width + column % width;
  }

  // This lane's partial sums of its rows. `window` is its first vec of the previous knot's part of the
  // vector.
  template <matrix Which, class Sum>
  RESIDUA_DEVICE void multiply(const vec_type* window, Sum (&sums)[rows]) const {
    vec_type v[3][column_vecs];
    RESIDUA_UNROLL
    for (int block = 0; block < 3; ++block) {
      RESIDUA_UNROLL
      for (int i = 0; i < column_vecs; ++i) v[block][i] = window[block * knot_vecs + i * lanes];
    }
    // Few rows make too few chains of dependent additions to hide their latency, so each gets a second.
    constexpr bool two_accumulators = rows < 4 && columns > 1;
    Sum second[rows];
    RESIDUA_UNROLL
    for (int index = 0; index < tile_vecs; ++index) {
      const vec_type entries = get(first_vec<Which> + index);
      RESIDUA_UNROLL
      for (int i = 0; i < width; ++i) {
        const int entry = index * width + i;
        if (entry >= tile_entries) continue;
        const int column = entry / rows % columns;
        const T element = v[entry / rows / columns][column / width].element[column % width];
        (two_accumulators && column % 2 == 1 ? second : sums)[entry % rows].add_product(entries.element[i],
                                                                                        element);
      }
    }
    if constexpr (two_accumulators) {
      RESIDUA_UNROLL
      for (int row = 0; row < rows; ++row) sums[row] = sums[row] + second[row];
    }
  }

 private:
  template <matrix Which>
  static constexpr int first_vec = Which == matrix::S ? 0 : tile_vecs;

  RESIDUA_DEVICE void put(int index, const vec_type& entries) {
    if (index < register_vecs) {
      registers_[index] = entries;
    } else {
      overflow_[(index - register_vecs) * warp_size] = entries;
    }
  }

  [[nodiscard]] RESIDUA_DEVICE vec_type get(int index) const {
    if (index < register_vecs) return registers_[index];
    return overflow_[(index - register_vecs) * warp_size];
  }

  vec_type registers_[max_of(register_vecs, 1)];
  vec_type* overflow_;
};

}  // namespace residua::block::detail
