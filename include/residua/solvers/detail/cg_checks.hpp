// The passes of cg_program.hpp that run between inner solves, and decide whether the solve goes on.
#pragma once

#include <cstdint>

#include <residua/solvers/detail/cg_passes.hpp>
#include <residua/solvers/detail/row_tests.hpp>

namespace residua::detail {

template <class Matrix>
concept has_precise_product = requires(const Matrix& A) { A.precise(); };

/// What A can tell of itself: precise sums and their magnitudes, single rows, or only whole products.
enum class matrix_access : std::uint8_t { precise, by_rows, enqueued };

template <class Matrix>
constexpr matrix_access access_to() {
  if (has_precise_product<Matrix>) return matrix_access::precise;
  return row_operator<Matrix> ? matrix_access::by_rows : matrix_access::enqueued;
}

template <class T, matrix_access Access, preconditioning Kind>
struct cg_checks : cg_passes<T, Kind> {
  using real = real_t<T>;
  using base = cg_passes<T, Kind>;
  using base::A, base::b, base::x, base::r, base::p, base::w, base::d, base::control, base::squares_of;

  /// x = 0;  r = b;  and the test of its norm, after the scalar step `begin`.
  static auto check_zero(const auto& begin) {
    return with_norm_test(
        program::map(x = 0, r = b, residual = squares_of(b), rhs = squares_of(b)).then(begin));
  }

  /// r = b - A x, where p is a copy of x. Tests its norm, and then its rows if that test asks for it.
  static auto check_convergence() {
    return program::sequence(
        recompute_residual(),
        program::when(program::call<&watched_control<real>::testing>(control), check_rows()));
  }

  /// The sums of an `inner_check`. r and w are free after it.
  static auto check_inner_solve() {
    using namespace program;
    constexpr program::scalar<"rounding of p.w", real> rounding;
    constexpr program::scalar<"d.r", real> dr;
    const auto along_d = [&] {
      const auto whole_d = call<after_step<T>>(control, d, p);
      if constexpr (Kind == preconditioning::by_rows) {
        return dr = real_dot(whole_d, r - base::alpha * w);
      } else {
        return dr = real_dot(whole_d, r);
      }
    }();
    const auto resolve = call<resolve_doubt<real>>(control, rounding, dr);
    if constexpr (Access == matrix_access::enqueued) {
      return sequence(
          map(along_d, r = random_signs(p)),
          program::apply(w, A, r, rounding = real_dot(r, real{limits<real>::epsilon} * w)).then(resolve));
    } else {
      return map(along_d, rounding = sum(call<rounding_curvature_of<T>>(diagonal, p))).then(resolve);
    }
  }

 protected:
  static constexpr program::scalar<"|r|", square_sum<real>> residual{};
  static constexpr program::scalar<"|b|", square_sum<real>> rhs{};
  static constexpr program::scalar<"|A||x|", square_sum<real>> magnitude{};
  static constexpr program::local<"Ax", precise_sum<T>> Ax{};
  static constexpr auto diagonal = program::call(diagonal_entry<T>{}, A, program::element);
  static constexpr auto factor = program::call<factor_of_sums<real>>(control);

  static auto random_signs(const auto& v) { return program::call<with_random_sign<T>>(program::element, v); }

  /// 0 p shows a NaN that no entry of A reads. It leaves |A| |x| in w, or else +-x in p and its product in w.
  static auto recompute_residual() {
    using namespace program;
    if constexpr (Access == matrix_access::precise) {
      return with_norm_test(program::apply(Ax, base::precise_A, p,
                                           r = call<precise_difference<T>>(b, Ax) + 0 * p,
                                           w = call<magnitude_of<T>>(Ax), residual = squares_of(r),
                                           rhs = squares_of(b), magnitude = squares_of(w)));
    } else {
      return sequence(
          program::apply(w, A, p, r = b - w + 0 * p, residual = squares_of(r), rhs = squares_of(b)),
          map(p = random_signs(p)), with_norm_test(program::apply(w, A, p, magnitude = squares_of(w))));
    }
  }

  /// The tests of stop/detail/scaled_tests.hpp, which weigh each row of r by the diagonal of A.
  static auto check_rows() {
    using namespace program;
    constexpr local<"row", row_sizes<real>> row;
    constexpr program::scalar<"scaled sums", scaled_sums> sums;
    constexpr bool has_diagonal = Access != matrix_access::enqueued;
    const auto test = [&](const auto& weight, const auto& size) {
      const auto terms = call<scaled_terms<T, Access == matrix_access::precise>>(factor, row, x, p, b, r);
      return sequence(with_result(map(row = call<sizes_of_row<T, has_diagonal>>(b, x, r, weight, size),
                                      p = call<unless_pinned<T, has_diagonal>>(row, x), sums = sum(terms),
                                      d = call<unless_solved<T, Access == matrix_access::precise>>(row, r)),
                                  call<assess_scaled<real, has_diagonal>>(control, sums)),
                      when(call<&watched_control<real>::follows_up>(control), follow_up()));
    };
    if constexpr (Access == matrix_access::precise) {
      return test(diagonal, call<size_of<T>>(w));
    } else if constexpr (Access == matrix_access::by_rows) {
      return test(diagonal, call<magnitude_from<T>>(diagonal, p, w));
    } else {
      const auto probe = [](std::uint32_t which) {
        return sequence(map(p = call<probe_element<T>>(program::element, which)),
                        program::apply(w, A, p, d = call<larger_size<T>>(d, w)));
      };
      static_assert(probes == 3);
      return sequence(map(d = 0), probe(0), probe(1), probe(2), map(p = random_signs(x)),
                      program::apply(w, A, p), test(call<size_of<T>>(d), call<size_of<T>>(w)));
    }
  }

  /// p is x without its pinned elements, and d is r without its solved rows. One pass serves both rare needs.
  static auto follow_up() {
    using namespace program;
    constexpr program::scalar<"p.Ap, p.Dp", curvature_of_x<real>> along_p;
    const auto tested = [&](const auto& product, const auto& matrix, const auto& Ap) {
      return with_result(program::apply(product, matrix, p, r = call<kept_residual<T>>(control, r, d, x, p),
                                        along_p = sum(call<curvature_terms<T>>(factor, p, Ap, diagonal))),
                         call<assess_unpinned<real>>(control, along_p));
    };
    if constexpr (Access == matrix_access::precise) {
      return tested(Ax, base::precise_A, -call<precise_difference<T>>(T{}, Ax));
    } else if constexpr (Access == matrix_access::by_rows) {
      return tested(w, A, w);
    } else {
      return map(r = d);
    }
  }

  /// After the stage, stores the result so far and logs it.
  static auto with_result(const auto& stage, const auto& outcome) {
    const auto relative = program::call<&solve_result<real>::relative_residual>(base::result);
    return stage.then(base::result = outcome, base::result_log.set(0, base::result),
                      base::history.set(base::iterations, relative));
  }

  static auto with_norm_test(const auto& stage) {
    return with_result(stage, program::call<assess_residual<real>>(control, residual, rhs, magnitude));
  }
};

}  // namespace residua::detail
