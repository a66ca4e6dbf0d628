// The exchange of a CG state that has the whole system, and so has nothing to send.
#pragma once

#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

struct no_exchange {
  static RESIDUA_DEVICE knot_range own_knots(extent size) { return {0, size.knots}; }
  static RESIDUA_DEVICE int vector_pitch(extent size) { return size.unknowns(); }

  static RESIDUA_DEVICE void open() { __syncthreads(); }
  template <class T>
  static RESIDUA_DEVICE void send_if_halo(int /*own_knot*/, T* /*place*/, T /*value*/) {}
  template <class T>
  static RESIDUA_DEVICE void exchange_halo(T* /*v*/) {}
  static RESIDUA_DEVICE void await_halo() {}
  template <class T, int Count>
  static RESIDUA_DEVICE void add_up(T (& /*totals*/)[Count]) {}
  template <class T, int Count>
  static RESIDUA_DEVICE void join_norms(T (& /*norms*/)[Count]) {}
};

}  // namespace residua::block::detail
