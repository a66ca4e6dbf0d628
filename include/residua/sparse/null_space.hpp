// The null space of a semidefinite matrix, for `cg` to project out.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cuda/std/span>
#include <string>
#include <vector>

#include <residua/program/operator.hpp>
#include <residua/runtime/detail/require_square.hpp>
#include <residua/sparse/detail/null_setup.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua {

/// How much of b lay in the null space, where no x can match it.
template <class Real>
struct load_balance {
  /// The part of b - A x in the null space, over |b|. The rest is the `relative_residual`.
  Real null_share;
  /// The net load over the gross: |q'b| / sum |q(i)| |b(i)|, for the null vector q that makes it largest.
  /// From 0 to 1, and the same in any units of the rows. Some element of b must change by this share to
  /// balance it.
  Real imbalance;
};

/// The choices of a `null_space`.
struct null_space_options {
  /// A b whose `load_balance::imbalance` is over this, and over the relative tolerance of the solve, ends as
  /// `infeasible`. The default allows for a b in float32, or printed with six digits. 1 accepts every b,
  /// whose x is then the least-squares solution.
  double max_imbalance = 1e-5;
  /// The number that messages give the first row and the first vector.
  unsigned first_index = 0;
};

/// Up to `Capacity` null vectors of a Hermitian semidefinite row operator, such as the constants of a
/// pressure solve or the rigid motions of a free body. A solve sums `Capacity` numbers where it projects,
/// used or not.
///
/// It owns two vectors for each of the caller's, and one for the constants. Copies share their memory. The
/// values of the matrix may change for as long as the vectors stay null, which each solve checks.
///
/// On a `distributed_csr` the constructors are collective, take this rank's part of each vector, and throw
/// `rank_error`.
template <number T, unsigned Capacity = 8>
class null_space {
  using real = real_t<T>;
  using wide = detail::wide_t<T>;

 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;
  /// More vectors are refused.
  static constexpr unsigned capacity = Capacity;

  /// The constants. It is built on the side of A, which `side` must name, and waits for the stream. Throws
  /// `usage_error`, naming the row, where a row of A sums to over 1e-5 of its absolute values.
  template <detail::has_rows Matrix, class Side>
  null_space(const Matrix& A, const Side& side, null_space_options options = {})
      : null_space(none(A, side, options)) {
    const auto own = detail::rows_held_of(A);
    if (order_ > 0) own.together([&] { take_constants(own, side, options.first_index); });
  }

  /// The span of `vectors`, which lie one after another in a dual vector, or a span on `side`. They need not
  /// be orthogonal, and are not kept. Throws `usage_error`, naming the vector, for one that is zero, not
  /// finite, not null, or a combination of those before it. With no vectors it owns nothing, so that the
  /// choice needs no second type of solver.
  template <detail::has_rows Matrix, detail::operand_of<T> Vectors, class Side>
  null_space(const Matrix& A, const Vectors& vectors, const Side& side, null_space_options options = {})
      : null_space(none(A, side, options)) {
    const auto own = detail::rows_held_of(A);
    own.together([&] { take_vectors(own, vectors, side, options.first_index); });
  }

  /// The order of A, or over ranks the rows of this one.
  [[nodiscard]] std::size_t rows() const noexcept { return basis_.rows; }
  /// The number of vectors.
  [[nodiscard]] unsigned dimension() const noexcept { return basis_.count; }
  /// As given.
  [[nodiscard]] double max_imbalance() const noexcept { return max_imbalance_; }
  /// The memory that it owns.
  [[nodiscard]] std::size_t bytes() const noexcept { return vectors_.bytes() + weighted_.bytes(); }
  /// Its line in a solver's `explain()`.
  [[nodiscard]] std::string explain() const {
    if (dimension() == 0) return "";
    return basis_.constant != 0 ? "The constants." : "Of dimension " + std::to_string(dimension()) + ".";
  }

  /// Internal, like the next two: the rows of all ranks.
  [[nodiscard]] std::size_t order() const noexcept { return order_; }
  /// See <residua/program/operator.hpp>.
  [[nodiscard]] detail::null_basis<value_type, Capacity> view() const {
    auto basis = basis_;
    basis.vectors = vectors_.data();
    basis.weighted = weighted_.data();
    return basis;
  }
  template <class Side>
  [[nodiscard]] std::nullptr_t open(Side side) const {
    detail::require_side("the null space", side_, side);
    return {};
  }

 private:
  null_space(std::size_t rows, std::size_t order, backend side, double max_imbalance)
      : basis_{.rows = rows}, order_(order), side_(side), max_imbalance_(max_imbalance) {}

  template <detail::has_rows Matrix, class Side>
  [[nodiscard]] static null_space none(const Matrix& A, const Side& side, null_space_options options) {
    static_assert(std::is_same_v<detail::operator_value_t<Matrix>, value_type>,
                  "a null space must have the value_type of its matrix");
    detail::require_square("null_space", A.rows(), A.columns());
    const auto own = detail::rows_held_of(A);
    own.together([&] {
      if (!(options.max_imbalance >= 0)) detail::refuse_null_space("max_imbalance must be 0 or more");
      if (own.gather(options.max_imbalance).front() != options.max_imbalance)
        detail::refuse_null_space("max_imbalance differs from that of rank 0");
    });
    return null_space(own.count(), A.rows(), detail::backend_of(side), options.max_imbalance);
  }

  template <class Share, class Side>
  void take_constants(const Share& own, const Side& side, unsigned first_index) {
    const detail::call_side call(side);
    basis_.constant = static_cast<real>(1 / std::sqrt(static_cast<double>(order_)));
    const auto rows = detail::measure_null_rows(own, std::vector(basis_.rows, value_type(1)), call);
    detail::require_null(rows, real{0}, "the constant vector", {0, first_index, own.first()});
    basis_.count = 1;
    const std::vector<std::vector<wide>> Q(1, std::vector(basis_.rows, wide(basis_.constant)));
    weighted_ = stored(detail::weighted_basis(own, Q, rows), call);
  }

  template <class Share, class Vectors, class Side>
  void take_vectors(const Share& own, const Vectors& vectors, const Side& side, unsigned first_index) {
    const std::size_t n = basis_.rows;
    const std::size_t count = count_in(detail::sum_of_shares(own, std::size_t{std::size(vectors)}));
    if (std::size(vectors) != count * n) {
      detail::refuse_null_space(std::to_string(std::size(vectors)) + " elements are not " +
                                std::to_string(count) + " times the rank's " + std::to_string(n) + " rows");
    }
    const detail::call_side call(side);
    const auto held =
        detail::borrowed_vector(vectors).open("null_space: its array of vectors", detail::side_of(side));

    std::vector<std::vector<wide>> Q;
    std::vector<detail::null_row<real>> rows;
    for (std::size_t j = 0; j < count; ++j) {
      const detail::null_vector_name name{j, first_index, own.first()};
      std::vector<wide> v =
          unit_vector(own, detail::downloaded(held.template as<value_type>().subspan(j * n, n), call), name);
      const auto measure = [&](double doubted_fraction) {
        const std::vector<value_type> rounded = detail::converted_to<value_type>(v);
        rows = detail::measure_null_rows(own, rounded, call);
        return detail::doubt_in(own, rounded, rows, doubted_fraction);
      };
      const real noise = measure(1e-6);  // An eigensolver leaves some where the vector is zero.
      detail::require_null(rows, noise, name.text(), name);

      // What is left of a combination is its rounding errors, which are either tiny or not null.
      const bool is_new = detail::orthonormalise(own, v, Q) > 16 * detail::limits<real>::epsilon;
      basis_.doubt[j] = measure(1e-3);
      if (!is_new || detail::first_refuting(rows, basis_.doubt[j]) < n)
        detail::refuse_null_space(name.text() +
                                  " depends on those before it: but for rounding, it lies in their span");
      detail::require_flat(own, rows, basis_.doubt[j], name);
      Q.push_back(std::move(v));
    }
    basis_.count = static_cast<unsigned>(count);
    vectors_ = stored(Q, call);
    weighted_ = stored(detail::weighted_basis(own, Q, rows), call);
  }

  [[nodiscard]] std::size_t count_in(std::size_t elements) const {
    if (elements == 0) return 0;
    if (order_ == 0 || elements % order_ != 0) {
      detail::refuse_null_space(std::to_string(elements) +
                                " elements are no whole number of vectors of length " +
                                std::to_string(order_));
    }
    if (elements / order_ > Capacity) {
      detail::refuse_null_space("there are " + std::to_string(elements / order_) + " vectors, and room for " +
                                std::to_string(Capacity));
    }
    return elements / order_;
  }

  template <class Share>
  static std::vector<wide> unit_vector(const Share& own, const std::vector<value_type>& given,
                                       detail::null_vector_name name) {
    std::vector<wide> v = detail::converted_to<wide>(given);
    for (std::size_t i = 0; i < v.size(); ++i) {
      if (detail::is_finite(cuda::std::real(v[i])) && detail::is_finite(cuda::std::imag(v[i]))) continue;
      detail::refuse_null_space(name.text() + " has NaN or Inf in " + name.row(i));
    }
    if (detail::normalise(own, v) == 0) detail::refuse_null_space(name.text() + " is zero");
    return v;
  }

  template <class Side>
  static detail::buffer<value_type> stored(const std::vector<std::vector<wide>>& vectors, const Side& side) {
    std::vector<value_type> all;
    for (const std::vector<wide>& v : vectors) {
      for (const wide value : v) all.push_back(detail::convert<value_type>(value));
    }
    return detail::uploaded(all, side);
  }

  detail::null_basis<value_type, Capacity> basis_;
  std::size_t order_;
  backend side_;
  double max_imbalance_;
  detail::buffer<value_type> vectors_;
  detail::buffer<value_type> weighted_;
};

/// The constants need room for one vector.
template <detail::has_rows Matrix, class Side>
null_space(const Matrix&, const Side&, null_space_options = {}) -> null_space<typename Matrix::value_type, 1>;

template <detail::has_rows Matrix, detail::numbers Vectors, class Side>
null_space(const Matrix&, const Vectors&, const Side&, null_space_options = {})
    -> null_space<typename Matrix::value_type>;

}  // namespace residua
