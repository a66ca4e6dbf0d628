// The traits of the block algorithms' interfaces: each accepts the library's type, and refuses it once any
// one member is hidden.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <type_traits>

#include <residua/batched/detail/cpu/cpu_cg.hpp>
#include <residua/batched/detail/cpu/cpu_preconditioners.hpp>
#include <residua/batched/detail/multi_block/cluster_exchange.cuh>
#include <residua/block/detail/cholesky/cyclic_reduction.cuh>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/pcg/no_exchange.cuh>

#include "batched/emulated_transport.hpp"

// For the `complete` type and the `accepts` of the test case.
#define CHECK_NEEDS(member)                                     \
  {                                                             \
    class lacking : public complete {                           \
      using complete::member;                                   \
    };                                                          \
    STATIC_CHECK(accepts(std::type_identity<complete>{}));      \
    STATIC_CHECK_FALSE(accepts(std::type_identity<lacking>{})); \
  }

namespace interface_cases {

namespace block = residua::block::detail;
namespace batched = residua::batched::detail;

TEST_CASE("a group needs each of its members") {
  using complete = block::block_group;
  constexpr auto accepts = []<class X>(std::type_identity<X>) { return block::is_group<X>; };
  CHECK_NEEDS(rank);
  CHECK_NEEDS(size);
  CHECK_NEEDS(sync);
  CHECK_NEEDS(is_one_block);
  CHECK_NEEDS(own_block);
  CHECK_NEEDS(with_opaque_rank);
}

TEST_CASE("a CG state needs each of its members") {
  using complete = batched::cpu_cg<float, batched::strip_preconditioner<float>>;
  constexpr auto accepts = []<class X>(std::type_identity<X>) { return block::is_cg_state<X, float>; };
  CHECK_NEEDS(recompute_residual);
  CHECK_NEEDS(restart);
  CHECK_NEEDS(precondition);
  CHECK_NEEDS(update_direction);
  CHECK_NEEDS(update_residual);
  CHECK_NEEDS(apply_correction);
  CHECK_NEEDS(clear_solution);
  CHECK_NEEDS(sum_rows);
  CHECK_NEEDS(norm_rows);
  CHECK_NEEDS(park);
  CHECK_NEEDS(unpark);
}

TEST_CASE("a factored CG state needs each of its members") {
  using complete = batched::cpu_cg<float, batched::factor_preconditioner<float>>;
  constexpr auto accepts = []<class X>(std::type_identity<X>) {
    return block::is_factored_cg_state<X, float>;
  };
  CHECK_NEEDS(restart);
  CHECK_NEEDS(factor);
  CHECK_NEEDS(failed_knot);
  CHECK_NEEDS(solve_once);
  CHECK_NEEDS(restore_rhs);
  CHECK_NEEDS(watch_corrections);
  CHECK_NEEDS(keep_last_correction);
}

TEST_CASE("a criterion needs each of its members") {
  using complete = residua::detail::inner_criterion<float>;
  constexpr auto accepts = []<class X>(std::type_identity<X>) { return block::is_criterion<X, float>; };
  CHECK_NEEDS(needs_norm);
  CHECK_NEEDS(note_step);
  CHECK_NEEDS(note_residual);
  CHECK_NEEDS(met);
}

TEST_CASE("a factorisation needs each of its members") {
  using complete = block::cyclic_reduction<float, 4>;
  constexpr auto accepts = []<class X>(std::type_identity<X>) {
    return block::is_factorisation<X, float, block::warps_group>;
  };
  CHECK_NEEDS(padded_n);
  CHECK_NEEDS(caller_factors);
  CHECK_NEEDS(fuses_forward);
  CHECK_NEEDS(gains_by_parking);
  CHECK_NEEDS(vector);
  CHECK_NEEDS(begin_row);
  CHECK_NEEDS(failed_knot);
  CHECK_NEEDS(forward);
  CHECK_NEEDS(backward);
}

TEST_CASE("an exchange needs each of its members") {
  using complete = block::no_exchange;
  constexpr auto accepts = []<class X>(std::type_identity<X>) { return block::is_eager_exchange<X, float>; };
  CHECK_NEEDS(own_knots);
  CHECK_NEEDS(vector_pitch);
  CHECK_NEEDS(open);
  CHECK_NEEDS(send_if_halo);
  CHECK_NEEDS(exchange_halo);
  CHECK_NEEDS(await_halo);
  CHECK_NEEDS(add_up);
  CHECK_NEEDS(join_norms);
}

TEST_CASE("a transport needs each of its members") {
  using complete = emulated_transport;
  constexpr auto accepts = []<class X>(std::type_identity<X>) { return batched::is_transport<X, float>; };
  CHECK_NEEDS(prepare);
  CHECK_NEEDS(arrive);
  CHECK_NEEDS(wait);
  CHECK_NEEDS(send);
  CHECK_NEEDS(receive);
}

}  // namespace interface_cases

#undef CHECK_NEEDS
