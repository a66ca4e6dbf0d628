// What the block algorithms ask of the types that they are written against. Each trait lists the members, and
// is asserted where such a type is used. These are traits, not concepts, as block/ keeps to C++17.
#pragma once

#include <type_traits>

#include <residua/block/detail/system.hpp>

namespace residua::block::detail {

// For unevaluated expressions only: an object, and a type that stands for any argument of a template.
template <class X>
X& some();
struct anything {};

// A group: the threads that cooperate on a system. It is a block, or several.
template <class G, class = void>
inline constexpr bool is_group = false;
template <class G>
inline constexpr bool is_group<
    G,
    std::void_t<decltype(some<G>().rank),               // of this thread, in [0, size)
                decltype(some<G>().size),               // the threads
                decltype(some<G>().sync()),             // a barrier of them all
                decltype(G::is_one_block),              // else also block(), blocks() and chunk_levels()
                decltype(some<G>().own_block()),        // the group of this thread's block
                decltype(some<G>().with_opaque_rank())  // a copy, from whose rank the compiler hoists nothing
                >> = true;

// A CG state: it holds the vectors of pcg/cg.hpp, and does their algebra.
template <class S, class T, class = void>
inline constexpr bool is_cg_state = false;
template <class S, class T>
inline constexpr bool is_cg_state<
    S, T,
    std::void_t<decltype(some<S>().recompute_residual().residual),     // r = b - S x, in higher precision
                decltype(some<S>().restart(T{})),                      // r *= scale; d = p = 0
                decltype(some<S>().template precondition<true>().rz),  // z = Pinv r; r.z and, if asked, r.r
                decltype(some<S>().update_direction(T{}).curvature),   // p = z + beta p; w = S p; p.w
                decltype(some<S>().update_residual(T{})),              // d += alpha p; r -= alpha w
                decltype(some<S>().apply_correction(T{})),             // x += scale d
                decltype(some<S>().clear_solution()),                  // x = 0
                decltype(some<S>().sum_rows(anything{}).first),        // the two sums of terms(cg_row)
                decltype(some<S>().norm_rows(anything{}, some<T[4]>())),  // likewise, four 2-norms
                decltype(some<S>().park(anything{})),  // as in simt/parking.cuh, or nothing
                decltype(some<S>().unpark(some<anything>()))>> = true;

// One whose preconditioner is a Cholesky factorisation F of S, and whose products are in higher precision.
template <class S, class T, class = void>
inline constexpr bool is_factored_cg_state = false;
template <class S, class T>
inline constexpr bool is_factored_cg_state<
    S, T,
    std::void_t<decltype(S::caller_factors),                 // as in `is_factorisation`
                decltype(some<S>().factor()),                // F = S, but for rounding
                decltype(some<S>().failed_knot()),           // the knot whose pivot failed, or no_knot
                decltype(some<S>().solve_once()),            // x = F^-1 b
                decltype(some<S>().restore_rhs()),           // x = b
                decltype(some<S>().watch_corrections(T{})),  // from now on, |weight z|^2 replaces r.r
                decltype(some<S>().keep_last_correction())   // d += z
                >> = is_cg_state<S, T>;

// A criterion: it ends an inner solve.
template <class C, class T, class = void>
inline constexpr bool is_criterion = false;
template <class C, class T>
inline constexpr bool
    is_criterion<C, T,
                 std::void_t<decltype(C::needs_norm),                      // whether it reads r.r
                             decltype(some<C>().note_step(T{})),           // alpha
                             decltype(some<C>().note_residual(T{}, T{})),  // r.z and r.r, at each iterate
                             decltype(some<const C>().met(T{}, T{}))       // by those
                             >> = true;

// A factorisation: it holds the factor, and the vector v that a group solves for in place.
template <class F, class T, class G, class = void>
inline constexpr bool is_factorisation = false;
template <class F, class T, class G>
inline constexpr bool is_factorisation<
    F, T, G,
    std::void_t<decltype(F::padded_n),                  // the state size that it was compiled for, or 0
                decltype(F::caller_factors),            // else the CG state calls its factor(group, S, sign)
                decltype(F::fuses_forward),             // whether `factor` does the forward substitution too
                decltype(F::gains_by_parking),          // whether refinement is faster with parking.cuh
                decltype(some<const F>().vector()),     // v, which is also CG's w
                decltype(some<F>().begin_row(0, T{})),  // sets a row of v, for a new solve
                decltype(some<const F>().failed_knot()),  // as `find_failed_knot`
                decltype(some<F>().forward(some<G>())),   // v must be visible to the group
                decltype(some<F>().backward(some<G>()))   // v = (sign * S)^-1 v; ends on a barrier
                >> = true;

// An exchange: it joins a CG state that has part of a system to those in the other blocks. The halo of a
// vector is the knot on either side of the block's own.
template <class E, class T, class = void>
inline constexpr bool is_exchange = false;
template <class E, class T>
inline constexpr bool is_exchange<
    E, T,
    std::void_t<decltype(some<E>().own_knots(extent{}).first),  // the last part's may run past the end
                decltype(some<E>().vector_pitch(extent{})),     // a vector's elements, with its halo
                decltype(some<E>().exchange_halo(some<T*>())),  // with both neighbours
                decltype(some<E>().add_up(some<T[2]>())),       // the part's sums become the system's
                decltype(some<E>().join_norms(some<T[4]>()))    // and so do its 2-norms
                >> = true;

// One that can also send each element of a halo as soon as it has been computed.
template <class E, class T, class = void>
inline constexpr bool is_eager_exchange = false;
template <class E, class T>
inline constexpr bool is_eager_exchange<
    E, T,
    std::void_t<decltype(some<E>().open()),                            // a barrier, before the first message
                decltype(some<E>().send_if_halo(0, some<T*>(), T{})),  // one element of an own knot
                decltype(some<E>().await_halo())                       // from both neighbours
                >> = is_exchange<E, T>;

}  // namespace residua::block::detail
