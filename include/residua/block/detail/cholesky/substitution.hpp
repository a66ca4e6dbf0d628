// v = (sign * S)^-1 v, from a factor.
//
//   forward    y(j) = G^-1 v(j)     v(j - s) -= Wl' y(j)     v(j + s) -= Wr' y(j)
//   backward   v(j) = G^-T (y(j) - Wl v(j - s) - Wr v(j + s))
#pragma once

#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/multiply_add.hpp>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// v and y are unpadded. With `InPlace` they are one vector, a thread takes a whole knot of each triangular
// product, and the group must be one block.
template <class Factor, bool InPlace = false>
class substitution {
  using T = typename Factor::value_type;

 public:
  RESIDUA_HOST_DEVICE substitution(const Factor& factor, T* v, T* y) : factor_(factor), v_(v), y_(y) {}

  // v must be visible to the group.
  template <class Group>
  RESIDUA_HOST_DEVICE void forward(Group group) const {
    for_each_level(group, knots(), level_step<Group, true>{*this, group});
  }

  // Ends on the group's barrier.
  template <class Group>
  RESIDUA_HOST_DEVICE void backward(Group group) const {
    for_each_level_backwards(group, knots(), level_step<Group, false>{*this, group});
  }

 private:
  template <class Group, bool Forward>
  struct level_step {
    substitution self;
    Group group;

    RESIDUA_CALLS_EITHER_SIDE
    RESIDUA_HOST_DEVICE void operator()(level at) const {
      const auto block = group.own_block();
      const bool is_root = at.is_root(self.knots());
      if constexpr (Forward) {
        if constexpr (!Group::is_one_block) {
          if (at.index > 0 && at.index % group.chunk_levels() == 0) {
            self.collect_from_next_chunks(block, at, group.chunk_levels());
            block.sync();
          }
        }
        self.template multiply_by_inverse<false>(block, at, self.y_, self.v_);
        block.sync();
        if (!is_root) self.update_survivors(block, at);
      } else {
        if (!is_root) self.subtract_neighbours(block, at);
        block.sync();
        self.template multiply_by_inverse<true>(block, at, self.v_, self.y_);
      }
      block.sync();
    }
  };

  [[nodiscard]] RESIDUA_HOST_DEVICE int n() const { return factor_.system.state_size; }
  [[nodiscard]] RESIDUA_HOST_DEVICE int knots() const { return factor_.system.knots; }

  // Calls work(i, row) for each row of `count` knots.
  template <class Group, class Work>
  RESIDUA_HOST_DEVICE void for_each_row(Group group, int count, Work work) const {
    const auto size = static_cast<unsigned>(factor_.size());
    RESIDUA_UNROLL_BY(1)
    for (auto item = static_cast<unsigned>(group.rank); item < count * size; item += group.size) {
      const auto row = static_cast<int>(item % size);
      if (row < n()) work(static_cast<int>(item / size), row);
    }
  }

  // Row `row` of a block, or of its transpose, times a knot of a vector.
  template <bool Transposed>
  [[nodiscard]] RESIDUA_HOST_DEVICE T dot(int knot, slot which, int row, const T* vector) const {
    const T* entries = Transposed ? factor_.column(knot, which, row) : factor_.column(knot, which) + row;
    const int step = Transposed ? 1 : factor_.column_pitch;
    T sums[2] = {};
    if constexpr (Factor::padded_n > 0) {
      constexpr int width = Transposed ? Factor::width : 1;
      RESIDUA_UNROLL_BY(16 / width)
      for (int first = 0; first < Factor::padded_n; first += width) {
        T piece[width];
        load_vecs<width>(piece, entries + first * step);
        RESIDUA_UNROLL
        for (int i = 0; i < width; ++i) {
          const T sum =
              plus_product<Factor::fused, T>(sums[0], piece[i], first + i < n() ? vector[first + i] : 0);
          sums[0] = sums[1];  // Two chains of additions take turns.
          sums[1] = sum;
        }
      }
    } else {
      for (int i = 0; i < n(); ++i)
        sums[0] = plus_product<Factor::fused>(sums[0], entries[i * step], vector[i]);
    }
    return sums[0] + sums[1];
  }

  template <bool Transposed, class Group>
  RESIDUA_HOST_DEVICE void multiply_by_inverse(Group group, level at, T* to, const T* from) const {
    const auto multiply_row = [&](int i, int row) {
      const int knot = at.eliminated(i);
      to[knot * n() + row] = dot<Transposed>(knot, slot::diagonal, row, from + knot * n());
    };
    if constexpr (InPlace) {
      // G^-1 is lower triangular, so in this order a row meets changed elements only where it holds zeros.
      for (int i = group.rank; i < at.count(); i += group.size) {
        RESIDUA_UNROLL_BY(1)
        for (int row = 0; row < n(); ++row) multiply_row(i, Transposed ? row : n() - 1 - row);
      }
    } else {
      for_each_row(group, at.count(), multiply_row);
    }
  }

  // The survivor before the chunk is another block's. Its update waits in its y, which is not yet in use.
  template <class Group>
  RESIDUA_HOST_DEVICE void update_survivors(Group group, level at) const {
    for_each_row(group, at.count() + 1, [&](int i, int row) {
      const int knot = at.eliminated(i) - at.stride();
      if (knot < 0 || knot >= knots()) return;
      const int before = knot - at.stride();
      const int after = knot + at.stride();
      const bool has_before = i > 0;
      const bool has_after = i < at.count();
      if (!has_before && !has_after) return;
      // Both products are always formed, from valid knots, so that their loads overlap.
      const T from_before = dot<true>(has_before ? before : after, has_before ? slot::right : slot::left, row,
                                      y_ + (has_before ? before : after) * n());
      const T from_after = dot<true>(has_after ? after : before, has_after ? slot::left : slot::right, row,
                                     y_ + (has_after ? after : before) * n());
      T& target = (has_before ? v_ : y_)[knot * n() + row];
      const T kept = has_before || at.index > 0 ? target : 0;
      target = kept - ((has_before ? from_before : 0) + (has_after ? from_after : 0));
    });
  }

  // Adds what earlier runs of levels left in y, at the knots that the run starting here eliminates. The
  // chunk's last knot is not one of them, and the next chunk's block is still adding to its y.
  template <class Group>
  RESIDUA_HOST_DEVICE void collect_from_next_chunks(Group group, level at, int chunk_levels) const {
    const int count = min_of((at.end - at.first) >> at.index, (1 << chunk_levels) - 1);
    for_each_row(group, count, [&](int i, int row) {
      const int knot = at.first + (i + 1) * at.stride() - 1;
      if (knot + 1 < knots()) v_[knot * n() + row] += y_[knot * n() + row];
    });
  }

  template <class Group>
  RESIDUA_HOST_DEVICE void subtract_neighbours(Group group, level at) const {
    for_each_row(group, at.count(), [&](int i, int row) {
      const int knot = at.eliminated(i);
      const int left = knot - at.stride();
      const int right = knot + at.stride();
      const bool has_left = left >= 0;
      const bool has_right = right < knots();  // Only the root has neither.
      const T from_left =
          dot<false>(knot, has_left ? slot::left : slot::right, row, v_ + (has_left ? left : right) * n());
      const T from_right =
          dot<false>(knot, has_right ? slot::right : slot::left, row, v_ + (has_right ? right : left) * n());
      y_[knot * n() + row] -= (has_left ? from_left : 0) + (has_right ? from_right : 0);
    });
  }

  Factor factor_;
  T* v_;
  T* y_;
};

}  // namespace residua::block::detail
