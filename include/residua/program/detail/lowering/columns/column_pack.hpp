// One value of each of several columns. An operator's view with `takes_column_packs` accepts an x whose
// elements are such packs, in `row` and in `for_each_row`, and so loads each entry once for all the columns.
//
// A scattered read costs a whole sector of memory for one value. A view that makes such reads gives the
// length of x as its `scattered_length`, and otherwise 0. The columns of x are then first copied into an
// array of packs, where one read serves them all.
#pragma once

#include <type_traits>

#include <residua/core/annotations.hpp>

namespace residua::detail {

/// A pack of the sums of product_sums.hpp is such a sum itself.
template <class T, unsigned Width>
struct column_pack {
  T of[Width]{};

  RESIDUA_HOST_DEVICE column_pack operator+(const column_pack& other) const {
    column_pack sum;
    RESIDUA_UNROLL
    for (unsigned c = 0; c < Width; ++c) sum.of[c] = of[c] + other.of[c];
    return sum;
  }

  template <class Value>
  RESIDUA_HOST_DEVICE void add_product(Value entry, const column_pack<Value, Width>& operands) {
    RESIDUA_UNROLL
    for (unsigned c = 0; c < Width; ++c) of[c].add_product(entry, operands.of[c]);
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE auto result() const {
    column_pack<decltype(of[0].result()), Width> results;
    RESIDUA_UNROLL
    for (unsigned c = 0; c < Width; ++c) results.of[c] = of[c].result();
    return results;
  }
};

/// The columns that a thread of the GPU takes through a row together.
template <class T>
inline constexpr unsigned pack_width = sizeof(T) > 8 ? 4 : 8;

template <class T>
struct alignas(16) stored_pack : column_pack<T, pack_width<T>> {};

template <class X>
concept packs_columns = requires { X::packed_columns; };

template <class T, class X>
struct for_each_column_of {
  using type = T;
};
template <class T, packs_columns X>
struct for_each_column_of<T, X> {
  using type = column_pack<T, X::packed_columns>;
};

/// A T for each column of the operand X, which for a plain one is T.
template <class T, class X>
using packed_t = typename for_each_column_of<T, X>::type;

}  // namespace residua::detail
