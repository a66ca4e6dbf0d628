// Products of strips and a vector, in working precision and in about twice that. They read the caller's
// strips where they lie. Vectors have room for a register past their end.
#pragma once

#include <algorithm>
#include <type_traits>

#include <residua/batched/detail/cpu/dense/instruction_set.hpp>
#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/system.hpp>

namespace residua::batched::detail {

// Stores all lanes but the first `kept`.
template <class V, class T>
RESIDUA_SIMD_INLINE void store_after(int kept, const V& values, T* to) {
  if (kept == 0) return values.store(to);
  (V::load(to).first(kept) + values.last(V::lanes - kept)).store(to);
}

// As many rows of a knot as a register has lanes, and the part of the vector that they multiply.
template <class T>
struct row_group {
  matrix_view<const T> rows;
  const T* window;
  int length;
  int row;   // The first.
  int kept;  // The rows at the start that an earlier group has done.
};

// Calls Step::add(first[i], second[i], entries of row i, entries of the window) along the rows.
template <class Step, class V, class T>
RESIDUA_SIMD_INLINE void add_along(const row_group<T>& group, V* first, V* second) {
  // The last register steps back to end with the row, less the columns that the others cover.
  const int whole = (group.length - 1) / V::lanes * V::lanes;
  const int back = group.length - V::lanes;
  const V tail = Step::load(group.window + back).last(group.length - whole);
  RESIDUA_SIMD_UNROLL
  for (int i = 0; i < V::lanes; ++i) Step::add(first[i], second[i], Step::load(group.rows.at(i, back)), tail);
  for (int c = 0; c < whole; c += V::lanes) {
    const V part = Step::load(group.window + c);
    if constexpr (Step::prefetches)  // The group after next.
      prefetch<V::lanes * V::lanes * sizeof(T)>(group.rows.at(2 * V::lanes, c * V::lanes));
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) Step::add(first[i], second[i], Step::load(group.rows.at(i, c)), part);
  }
}

// A v, in working precision.
template <class Set, class T>
struct plain_product {
  using V = simd<T, Set::bytes>;
  using output = T*;
  static constexpr bool prefetches = false;

  static RESIDUA_SIMD_INLINE V load(const T* from) { return V::load(from); }
  static RESIDUA_SIMD_INLINE void add(V& value, V& /*unused*/, const V& a, const V& b) {
    value.add_product(a, b);
  }
  static RESIDUA_SIMD_INLINE void multiply(const row_group<T>& group, T* product) {
    V sums[V::lanes] = {};
    add_along<plain_product>(group, sums, sums);
    store_after(group.kept, sum_each<V::lanes>(sums), product + group.row);
  }
};

// With `b` and `magnitude`, `result` is b - A v. Without them it is A v.
template <class T>
struct wide_output {
  T* result;
  const T* b;
  T* magnitude;  // |A| |v|
};

// Products of floats, which are exact in double.
template <class Set, bool IsResidual>
struct widened_product {
  using V = typename Set::doubles;
  using output = wide_output<float>;
  static constexpr bool prefetches = true;

  static RESIDUA_SIMD_INLINE V load(const float* from) { return load_as_doubles<Set>(from); }
  static RESIDUA_SIMD_INLINE void add(V& value, V& magnitude, const V& a, const V& b) {
    value.add_product(a, b);
    if constexpr (IsResidual) magnitude.add_product(a.abs(), b.abs());
  }
  static RESIDUA_SIMD_INLINE void multiply(const row_group<float>& group, const output& to) {
    V values[V::lanes] = {};
    V magnitudes[V::lanes] = {};
    add_along<widened_product>(group, values, magnitudes);
    V result = sum_each<V::lanes>(values);
    if constexpr (IsResidual) {
      result = load(to.b + group.row) - result;
      store_after(group.kept, narrowed(sum_each<V::lanes>(magnitudes)), to.magnitude + group.row);
    }
    store_after(group.kept, narrowed(result), to.result + group.row);
  }

 private:
  static RESIDUA_SIMD_INLINE auto narrowed(const V& values) {
    simd<float, Set::bytes / 2> rounded{};
    RESIDUA_SIMD_UNROLL
    for (int lane = 0; lane < V::lanes; ++lane) rounded.value[lane] = static_cast<float>(values.value[lane]);
    return rounded;
  }
};

// Products of doubles, at half the cost of Dot2. The sum starts at four times the row's |A| |v|, so it
// changes by less than a factor of two. Its increase from each product is then an exact difference, and one
// fused multiply-subtract gives the product's remainder. The increases are multiples of one power of two, and
// add up without error. This is the extraction of Rump, "Ultimately fast accurate summation" (2009). A row
// whose start overflows gives NaN.
template <class Set>
struct extracted_product {
  using V = typename Set::doubles;
  using output = wide_output<double>;
  static constexpr bool prefetches = true;

  struct magnitude_step {
    static constexpr bool prefetches = false;
    static RESIDUA_SIMD_INLINE V load(const double* from) { return V::load(from).abs(); }
    static RESIDUA_SIMD_INLINE void add(V& sum, V& /*unused*/, const V& a, const V& b) {
      sum.add_product(a, b);
    }
  };

  static RESIDUA_SIMD_INLINE V load(const double* from) { return V::load(from); }
  static RESIDUA_SIMD_INLINE void add(V& sum, V& rests, const V& a, const V& b) {
    const V before = sum;
    sum.add_product(a, b);
    V rest = sum - before;
    Set::fused_multiply_subtract(rest, a, b);
    rests = rests + rest;
  }
  static RESIDUA_SIMD_INLINE V magnitude_of(const row_group<double>& group) {
    V sums[V::lanes] = {};
    add_along<magnitude_step>(group, sums, sums);
    return sum_each<V::lanes>(sums);
  }
  static RESIDUA_SIMD_INLINE void multiply(const row_group<double>& group, const output& to,
                                           const V& magnitude) {
    V sums[V::lanes];
    V rests[V::lanes] = {};
    const V start = magnitude * 4.0;
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) sums[i].value = start.value[i] - V{}.value;
    add_along<extracted_product>(group, sums, rests);
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) sums[i].value -= start.value[i];
    const V gained = sum_each<V::lanes>(sums);
    const V rest = sum_each<V::lanes>(rests);
    if (to.b == nullptr) return store_after(group.kept, gained + rest, to.result + group.row);
    store_after(group.kept, (load(to.b + group.row) - gained) - rest, to.result + group.row);
    store_after(group.kept, magnitude, to.magnitude + group.row);
  }
};

template <class Set, class T, bool IsResidual>
using wide_product =
    std::conditional_t<std::is_same_v<T, float>, widened_product<Set, IsResidual>, extracted_product<Set>>;

template <class Product>
inline constexpr bool needs_magnitude = false;
template <class Set>
inline constexpr bool needs_magnitude<extracted_product<Set>> = true;

// Whether every row is at least a register long, as `multiply_strips` needs.
constexpr bool rows_fill_registers(block::detail::extent size, int lanes) {
  return size.end_column(0) - size.first_column(0) >= lanes;
}

// Rows past a knot's end give junk, which the next knot overwrites. The last group of rows steps back, so
// nothing is read outside A.
template <class Product, class T>
RESIDUA_SIMD_INLINE void multiply_strips(const T* A, block::detail::extent size, const T* v,
                                         typename Product::output to) {
  using V = typename Product::V;
  const int n = size.state_size;
  const matrix_view<const T> strips{A, size.strip_width()};
  // A group is summed after the next one's magnitudes, so that neither waits for the other.
  [[maybe_unused]] row_group<T> waiting{};
  [[maybe_unused]] V its_magnitude{};
  for (int knot = 0; knot < size.knots; ++knot) {
    const int first = size.first_column(knot);
    for (int row = knot * n; row < (knot + 1) * n; row += V::lanes) {
      const int start = std::min(row, size.unknowns() - V::lanes);
      const row_group<T> group{strips.from(start, first), v + ((knot - 1) * n + first),
                               size.end_column(knot) - first, start, row - start};
      if constexpr (needs_magnitude<Product>) {
        const V magnitude = Product::magnitude_of(group);
        if (row > 0) Product::multiply(waiting, to, its_magnitude);
        waiting = group;
        its_magnitude = magnitude;
      } else {
        Product::multiply(group, to);
      }
    }
  }
  if constexpr (needs_magnitude<Product>) Product::multiply(waiting, to, its_magnitude);
}

// The same products for rows of any length and any magnitude.

template <class T>
void multiply_by_rows(const T* A, block::detail::extent size, const T* v, T* product) {
  for (int row = 0; row < size.unknowns(); ++row)
    product[row] = block::detail::row_product<block::detail::plain_sum<T>>(A, v, size, row).value;
}

template <class T>
void multiply_by_rows_widely(const T* A, block::detail::extent size, const T* v, wide_output<T> to) {
  for (int row = 0; row < size.unknowns(); ++row) {
    const auto sum = block::detail::row_product<block::detail::wide_sum<T>>(A, v, size, row);
    to.result[row] = to.b != nullptr ? sum.subtracted_from(to.b[row]) : -sum.subtracted_from(0);
    if (to.b != nullptr) to.magnitude[row] = sum.magnitude();
  }
}

}  // namespace residua::batched::detail
