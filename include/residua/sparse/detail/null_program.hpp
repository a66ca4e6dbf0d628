// CG for a semidefinite A whose null space has the orthonormal basis Q. With the projector P = I - Q Q', it
// is solvers/detail/cg_program.hpp on P A P x = P b, preconditioned by P M P.
//
// Projecting b alone is not enough. Rounding puts a little of every A p into the null space, no step takes
// that out of r again, and once it is all that is left CG diverges: E. F. Kaasschieter, "Preconditioned
// conjugate gradients for solving singular systems", J. Comput. Appl. Math. 24 (1988), 265-275. So each
// iteration projects r and z. That takes no pass of its own: one pass sums c = Q'v, and the next reads v - Q
// c.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/program/detail/language/common_tail.hpp>
#include <residua/solvers/detail/cg_checks.hpp>
#include <residua/sparse/detail/null_verdict.hpp>

namespace residua::detail {

struct null_terms {
  template <class Semidefinite, class T>
  RESIDUA_HOST_DEVICE auto operator()(const Semidefinite& S, std::size_t i, T v) const {
    return S.Q.terms(i, v);
  }
};

template <bool Weighted>
struct null_combination {
  template <class Semidefinite, class Coordinates>
  RESIDUA_HOST_DEVICE auto operator()(const Semidefinite& S, std::size_t i, const Coordinates& c) const {
    return S.Q.template combination<Weighted>(i, c);
  }
};

/// The scalar steps on the coordinates. They are summed in double, and used in T.
template <class T, unsigned Capacity>
struct null_steps {
  using sums = null_coordinates<wide_t<T>, Capacity>;
  using coordinates = null_coordinates<T, Capacity>;

  /// Q'(r - alpha w)
  static RESIDUA_HOST_DEVICE coordinates after_step(const sums& Qr, real_t<T> alpha, const sums& Qw) {
    coordinates c;
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) c.of[j] = convert<T>(Qr.of[j] - double{alpha} * Qw.of[j]);
    return c;
  }

  static RESIDUA_HOST_DEVICE coordinates rounded(const sums& Qv) { return after_step(Qv, 0, {}); }

  /// An inner solve that is taken back must leave every bit of x, or it would not run the same way again.
  static RESIDUA_HOST_DEVICE coordinates of_new_x(const watched_control<real_t<T>>& control, const sums& Qx) {
    return control.commits() ? rounded(Qx) : coordinates{};
  }

  /// r.(P z)
  static RESIDUA_HOST_DEVICE real_t<T> projected_dot(real_t<T> rz, const sums& Qr, const sums& Qz) {
    double along = 0;
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) along += real_product(Qr.of[j], Qz.of[j]);
    return static_cast<real_t<T>>(rz - along);
  }
};

/// `Kind` is `diagonal` or `enqueued`, which here stands for any other M.
template <class T, matrix_access Access, preconditioning Kind, unsigned Capacity>
struct projected_cg_program : cg_checks<T, Access, Kind> {
  using real = real_t<T>;
  using base = cg_checks<T, Access, Kind>;
  using base::A, base::M, base::b, base::x, base::r, base::z, base::p, base::w, base::d;
  using base::control, base::alpha, base::beta, base::pw, base::rz, base::rr, base::restarting;

  static constexpr program::linear_operator<"null space", T> N{};
  static constexpr program::parameter<"max imbalance", double> max_imbalance{};
  static constexpr program::scalar<"balance", load_balance<real>> balance{};
  static constexpr program::log_vector<"balances", load_balance<real>> balance_log{};

  static auto text() {
    using namespace program;
    const auto iteration = sequence(
        // d += alpha p, for the last iteration;  p = P z + beta p
        map(d += alpha * p, p = z - Qc() + beta * p),
        // w = A p;  alpha = r.z / p.w
        program::apply(w, A, p, pw = real_dot(p, w), Qv = along_Q(w))
            .then(call<set_alpha<real>>(control, pw), c = call<null::after_step>(Qr, alpha, Qv)),
        // r = P (r - alpha w);  z = M r;  beta = r.(P z) / (the last)
        precondition());

    const auto inner_solve = sequence(
        // Where the scaled tests have dropped rows from r, the rest is out of balance. The heavy rows can
        // take that as a rounding error, and the light ones cannot, so it is taken out by weight.
        map(r *= base::inverse_scale, w = 0, d = 0, p = 0, Qr = along_Q(r)).then(c = rounded(Qr)),
        map(r -= call(null_combination<true>{}, N, program::element, c), Qr = along_Q(r))
            .then(c = rounded(Qr)),
        precondition(), loop(base::steps, UINT32_MAX, base::iterating, iteration),
        when(call<is_in_doubt<real>>(control), base::check_inner_solve()),
        // x += d
        map(x = call<corrected<T>>(control, x, d, p), Qv = along_Q(x))
            .then(c = call<null::of_new_x>(control, Qv), call<close_inner_solve<real>>(control)));

    return sequence(
        when(base::from_zero, map(x = 0)),
        program::detail::with_common_tail(when(!restarting, start()),
                                          loop(base::inner_solves, UINT32_MAX, restarting, inner_solve),
                                          sequence(map(x -= Qc(), p = x), check_convergence())),
        step(base::result = call<with_verdict<T, Capacity>>(base::result, control, loads, load, Qv, along_x),
             balance = call<balance_of<T, Capacity>>(control, load, Qv),
             base::result_log.set(0, base::result), balance_log.set(0, balance)));
  }

 private:
  using null = null_steps<T, Capacity>;
  static constexpr program::scalar<"Q'r", typename null::sums> Qr{};
  static constexpr program::scalar<"Q'v", typename null::sums> Qv{};  // Of the vector at hand.
  static constexpr program::scalar<"c", typename null::coordinates> c{};
  static constexpr program::scalar<"load sums", load_sums<T, Capacity>> loads{};
  static constexpr program::scalar<"load", load_findings> load{};
  static constexpr program::scalar<"x.Ax", energy_sums> along_x{};

  static auto along_Q(const auto& v) {
    return program::sum(program::call(null_terms{}, N, program::element, v));
  }
  static auto Qc() { return program::call(null_combination<false>{}, N, program::element, c); }
  static auto rounded(const auto& sums) { return program::call<null::rounded>(sums); }

  /// Weighs b, and tests Q on today's values of A. The guess is projected here and once more before the first
  /// test, as a large offset leaves its rounding errors behind.
  static auto start() {
    using namespace program;
    return sequence(
        map(p = call(null_mixture<T, Capacity>{}, N, program::element), Qv = along_Q(x))
            .then(c = rounded(Qv), base::begin_solve()),
        map(x -= Qc(), Qv = along_Q(x),
            loads = sum(call(load_terms<T, Capacity>{}, N, program::element, whole(p), b)))
            .then(c = rounded(Qv), load = call<assess_load<T, Capacity>>(loads, base::rule, max_imbalance)));
  }

  /// c is Q'(r - alpha w). What its rounding leaves in r goes into the next c, so nothing builds up.
  static auto precondition() {
    using namespace program;
    const auto next_r = r = r - alpha * w - Qc();
    const auto with_beta = [](const auto& stage) {
      return stage.then(c = rounded(Qv),
                        call<set_beta<real>>(control, call<null::projected_dot>(rz, Qr, Qv), rr),
                        base::history.set(base::iterations, call<updated_residual<real>>(control)));
    };
    if constexpr (Kind == preconditioning::diagonal) {
      return with_beta(
          map(next_r, Qr = along_Q(r), rr = sum(squared(r)), rz = real_dot(r, z), Qv = along_Q(z)));
    } else {
      return sequence(map(next_r, Qr = along_Q(r), rr = sum(squared(r))),
                      with_beta(program::apply(z, M, r, rz = real_dot(r, z), Qv = along_Q(z))));
    }
  }

  /// As that of `cg_checks`, for r = P (b - A x). It leaves Q'(b - A x) in Qv.
  static auto check_convergence() {
    using namespace program;
    return sequence(recompute_residual(),
                    when(call<&watched_control<real>::testing>(control), base::check_rows()));
  }

  static auto recompute_residual() {
    using namespace program;
    const auto rhs = base::rhs = base::squares_of(b);
    const auto magnitude = base::magnitude = base::squares_of(w);
    const auto residual = base::residual = base::squares_of(r);
    const auto energy_of = [](const auto& v) {
      return along_x = sum(call<energy_terms<T>>(load, v, b - r, w));
    };
    if constexpr (Access == matrix_access::precise) {
      return sequence(
          program::apply(base::Ax, base::precise_A, p, r = call<precise_difference<T>>(b, base::Ax) + 0 * p,
                         w = call<magnitude_of<T>>(base::Ax), rhs, magnitude, Qv = along_Q(r), energy_of(p))
              .then(c = rounded(Qv)),
          base::with_norm_test(map(r -= Qc(), residual)));
    } else {
      return sequence(program::apply(w, A, p, r = b - w + 0 * p, rhs, Qv = along_Q(r)).then(c = rounded(Qv)),
                      map(r -= Qc(), residual, p = base::random_signs(p)),
                      base::with_norm_test(program::apply(w, A, p, magnitude, energy_of(x))));
    }
  }
};

}  // namespace residua::detail
