// The symbols of pwls_program.hpp, the passes that depend on which operators are given, and those that only
// start, test or log a solve.
#pragma once

#include <cstddef>

#include <residua/solvers/detail/pwls_control.hpp>
#include <residua/solvers/detail/pwls_operators.hpp>

namespace residua::detail {

struct penalty_value {
  template <class Terms, class X>
  RESIDUA_HOST_DEVICE double operator()(const Terms& R, std::size_t i, const X& x) const {
    return R.value(i, x);
  }
};
struct penalty_gradient {
  template <class Terms, class X>
  RESIDUA_HOST_DEVICE auto operator()(const Terms& R, std::size_t i, const X& x) const {
    return R.gradient(i, x);
  }
};
struct penalty_along {
  template <class Terms, class X, class P>
  RESIDUA_HOST_DEVICE line_terms operator()(const Terms& R, std::size_t i, const X& x, const P& p) const {
    return R.along(i, x, p);
  }
};

/// 1 if a preconditioner could change the x that is converged to, and else 0.
struct count_undetermined {
  template <class Strength, class Terms, class Real>
  RESIDUA_HOST_DEVICE double operator()(const Strength& data, const Terms& R,
                                        const square_sum<Real>& at_zero) const {
    return data.determines_image(R, at_zero.root()) ? 0 : 1;
  }
};

/// From zero, x may never have been written, so it is not even loaded.
struct first_iterate {
  template <class X>
  RESIDUA_HOST_DEVICE auto operator()(bool from_zero, std::size_t i, const X& x) const {
    return from_zero ? decltype(x[i]){} : x[i];
  }
};

/// Re conj(a) b. Float would overflow for data that it can still solve.
template <class T>
RESIDUA_HOST_DEVICE double wide_product(T a, T b) {
  return real_product(convert<wide_t<T>>(a), convert<wide_t<T>>(b));
}

/// What decides which passes the program has.
struct pwls_switches {
  bool quadratic = false;
  bool preconditioned = false;
  bool keeps_history = false;
};

/// `Strength` is as in `strength_of`.
template <class T, class Terms, bool HasNormal, bool MayPrecondition, class Strength>
struct pwls_passes : control_symbols<T, cg_control<real_t<T>>> {
  using real = real_t<T>;
  using base = control_symbols<T, cg_control<real>>;
  using base::x, base::control, base::result, base::squares_of;

  static constexpr program::linear_operator<"A", T> A{};
  static constexpr program::linear_operator<"A^H", T> AH{};
  static constexpr program::linear_operator<"W", T> W{};
  static constexpr program::linear_operator<"N", T> N{};
  static constexpr program::linear_operator<"M", T> M{};
  static constexpr program::parameter<"R", Terms> R{};
  static constexpr program::parameter<"accuracy of N", double> accuracy{};
  static constexpr program::input<"y", T> y{};
  static constexpr program::input<"data strength", Strength> strength{};
  static constexpr program::scalar<"undetermined", double> undetermined{};  // If not 0, M is left out.
  static constexpr bool may_leave_out_M = is_given<Strength>;

  static constexpr program::scratch<"u", T> u{};  // As long as y.
  static constexpr program::scratch<"h", T> h{};  // The negative gradient of the data term.
  static constexpr program::scratch<"g", T> g{};  // That of the cost, over the scale.
  static constexpr program::scratch<"p", T> p{};  // The direction; between inner solves, a copy of x.
  static constexpr program::scratch<"q", T> q{};  // N p, and then z = M g.
  static constexpr program::scalar<"|g(0)|", square_sum<real>> at_zero{};
  static constexpr program::scalar<"x.g(0)", double> head_start{};
  static constexpr program::scalar<"p.Np", double> pNp{};
  static constexpr program::scalar<"p.h", double> ph{};
  static constexpr program::scalar<"R along p", line_terms> R_along_p{};
  static constexpr program::scalar<"plateau", plateau<real>> stretch{};
  static constexpr program::scalar<"trust", normal_trust<real>> trust{};

  static auto weighted(const auto& value) {
    return program::call(times_diagonal{}, W, program::element, value);
  }
  static auto grad_R(const auto& image) {
    return program::call(penalty_gradient{}, R, program::element, program::whole(image));
  }
  static auto along_p_at(const auto& image) {
    return program::sum(
        program::call(penalty_along{}, R, program::element, program::whole(image), program::whole(p)));
  }

  /// The pass `use(z)`. Without a preconditioner z is g.
  static auto with_z([[maybe_unused]] pwls_switches switches, const auto& use) {
    if constexpr (MayPrecondition) {
      return program::only_if(switches.preconditioned, use(q)).otherwise(use(g));
    } else {
      return use(g);
    }
  }

  /// q = N p, with sums and then a scalar step.
  static auto apply_N(const auto& scalar_step, const auto&... sums) {
    if constexpr (HasNormal) {
      return program::apply(q, N, p, sums...).then(scalar_step);
    } else {
      return program::sequence(program::apply(u, A, p, u = weighted(u)),
                               program::apply(q, AH, u, sums...).then(scalar_step));
    }
  }

  /// The statements, which set g;  z = M g;  beta = g.z / (the last g.z).
  static auto precondition([[maybe_unused]] pwls_switches switches, const auto&... statements) {
    using namespace program;
    constexpr program::scalar<"g.z", real> gz;
    constexpr program::scalar<"g.g", real> gg;
    const auto watch = call<watch_for_plateau<real>>(control, stretch, head_start);
    const auto plain =
        map(statements..., gg = sum(squared(g))).then(call<set_nonlinear_beta<real>>(control, gg, gg), watch);
    if constexpr (MayPrecondition) {
      return only_if(switches.preconditioned, map(statements...),
                     apply_M(gz = real_dot(g, q), gg = sum(squared(g)))
                         .then(call<set_nonlinear_beta<real>>(control, gz, gg), watch))
          .otherwise(plain);
    } else {
      return plain;
    }
  }

  /// q = M g, or g if M is left out. To branch around the product would slow every iteration that needs it.
  static auto apply_M(const auto&... sums) {
    if constexpr (may_leave_out_M) {
      return program::apply(q, M, g, q = program::select(undetermined > 0.0, g, q), sums...);
    } else {
      return program::apply(q, M, g, sums...);
    }
  }

  /// Puts the first iterate in x and p, and h = A^H W y, which is g(0), the yardstick of the convergence
  /// test.
  static auto start() {
    using namespace program;
    return sequence(map(p = call(first_iterate{}, base::from_zero, program::element, whole(x)))
                        .then(call<begin_pwls<real>>(control, base::rule)),
                    map(u = weighted(y)),
                    program::apply(h, AH, u, x = p, at_zero = squares_of(h),
                                   head_start = sum(call<wide_product<T>>(p, h))));
  }

  /// Tests |g| against |g(0)|, and clears p and q for the next inner solve.
  static auto check_convergence() {
    using namespace program;
    constexpr program::scalar<"|g|", square_sum<real>> gradient;
    constexpr program::scalar<"least |g|", gradient_record> record;
    return map(gradient = squares_of(h - grad_R(x)), p = 0, q = 0)
        .then(result = call<assess_gradient<real>>(control, record, stretch, gradient, at_zero),
              base::result_log.set(0, result));
  }

  /// The penalty, the weights and y can all change after compiling, so each solve decides for itself.
  static auto decide_on_preconditioner([[maybe_unused]] pwls_switches switches) {
    using namespace program;
    if constexpr (may_leave_out_M) {
      return only_if(switches.preconditioned,
                     map(undetermined = sum(call(count_undetermined{}, strength, R, at_zero))));
    } else {
      return sequence();
    }
  }

  /// The cost at x + alpha p, from A itself: formed from h and N, it would cancel.
  static auto log_cost() {
    using namespace program;
    constexpr program::scratch<"t", T> t;
    constexpr program::scalar<"penalty", double> penalty;
    constexpr program::scalar<"misfit", double> misfit;
    return sequence(map(t = call<next_iterate<T>>(control, x, p),
                        penalty = sum(call(penalty_value{}, R, program::element,
                                           whole(call<next_iterate<T>>(control, x, p))))),
                    program::apply(u, A, t, misfit = sum(call<wide_product<T>>(y - u, weighted(y - u)) / 2.0))
                        .then(base::history.set(base::iterations, misfit + penalty)));
  }
};

}  // namespace residua::detail
