// Where each column of a program that was compiled `in_columns` has its memory.
//
// A column is a run of its own: it has its own scratch and scalars, and its part of the caller's vectors. It
// shares only what is never written, the operators and the parameters. So no column can affect another.
#pragma once

#include <cstddef>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/program/detail/language/element.hpp>
#include <residua/program/detail/language/memory.hpp>
#include <residua/program/stages.hpp>

namespace residua::program::detail {

/// The distance between columns that each take `bytes`. It is an odd multiple of the alignment, or the same
/// element of all columns could fall into one set of a cache.
inline std::size_t column_stride(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  return bytes == 0 ? 0 : (residua::detail::ceil_div(bytes, alignment) | 1) * alignment;
}

inline std::size_t bytes_of_columns(std::size_t bytes, std::size_t columns) {
  return (columns - 1) * column_stride(bytes) + bytes;
}

template <class T>
RESIDUA_HOST_DEVICE void advance_bytes(T*& address, std::size_t bytes) {
  using byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  address = reinterpret_cast<T*>(reinterpret_cast<byte*>(address) + bytes);
}

template <class... Symbols, class... Stored>
RESIDUA_HOST_DEVICE void advance_scratch([[maybe_unused]] record<field<Symbols, Stored>...>& scratch,
                                         [[maybe_unused]] std::size_t bytes) {
  (advance_bytes(get<Symbols>(scratch).data, bytes), ...);
}

/// The first state of one column, from that of the launch.
template <class Program>
state<Program> state_of_column(state<Program> initial, std::size_t column, std::size_t columns) {
  for_each_type(externals_t<Program>{}, [&]<class Symbol>(Symbol /*vector*/) {
    auto& [data, size] = get<Symbol>(initial.values);
    size /= columns;
    data += column * size;
  });
  return initial;
}

/// The columns go through the passes of such a loop together, and share what they read. They take the other
/// passes in turn, with the code that serves a single column: those are rare, and slow to compile.
template <class Loop>
concept innermost_loop = decltype(Loop::test)::repeats && !decltype(Loop::body)::repeats;

/// A pass whose product takes a row through several columns at once; see column_pack.hpp.
template <class Pass, class Bindings>
concept shares_rows = view_of_pass<Pass, Bindings>::type::takes_column_packs;

}  // namespace residua::program::detail
