#include "support/tridiag.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <utility>

namespace tridiag {
namespace {

using dense = std::vector<values>;

enum side : std::int8_t { left = -1, middle = 0, right = 1 };

std::size_t strip_index(int n, int knot, int offset, int i, int j) {
  return (static_cast<std::size_t>(knot * n + i) * 3 + (offset + 1)) * n + j;
}

// Calls visit(row, column, entry) for each entry of the matrix that the strips stand for.
template <class Visit>
void for_each_entry(const problem& system, Visit visit) {
  const int n = system.n;
  for (int row = 0; row < system.unknowns(); ++row) {
    const int knot = row / n;
    for (int other = std::max(knot - 1, 0); other <= std::min(knot + 1, system.knots - 1); ++other) {
      for (int j = 0; j < n; ++j)
        visit(row, other * n + j, system.S[strip_index(n, knot, other - knot, row % n, j)]);
    }
  }
}

dense zeros(int rows, int columns) { return dense(rows, values(columns)); }

dense block_of(const problem& system, int knot, side which) {
  dense block = zeros(system.n, system.n);
  for (int i = 0; i < system.n; ++i) {
    for (int j = 0; j < system.n; ++j) block[i][j] = system.S[strip_index(system.n, knot, which, i, j)];
  }
  return block;
}

void put_block(values& strips, int knot, side which, const dense& block, double factor = 1) {
  const auto n = static_cast<int>(block.size());
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) strips[strip_index(n, knot, which, i, j)] += factor * block[i][j];
  }
}

dense transposed(const dense& A) {
  dense result = A;
  for (std::size_t i = 0; i < A.size(); ++i) {
    for (std::size_t j = 0; j < A.size(); ++j) result[j][i] = A[i][j];
  }
  return result;
}

dense times(const dense& A, const dense& B) {
  dense result(A.size(), values(B[0].size()));
  for (std::size_t i = 0; i < A.size(); ++i) {
    for (std::size_t k = 0; k < B.size(); ++k) {
      for (std::size_t j = 0; j < B[k].size(); ++j) result[i][j] += A[i][k] * B[k][j];
    }
  }
  return result;
}

void subtract_multiple(values& from, double factor, const values& row) {
  if (factor == 0) return;
  for (std::size_t j = 0; j < from.size(); ++j) from[j] -= factor * row[j];
}

// A^-1 B.
dense solve(dense A, dense B) {
  const std::size_t size = A.size();
  for (std::size_t p = 0; p < size; ++p) {
    std::size_t best = p;
    for (std::size_t i = p; i < size; ++i) best = std::abs(A[i][p]) > std::abs(A[best][p]) ? i : best;
    std::swap(A[p], A[best]);
    std::swap(B[p], B[best]);
    for (std::size_t i = p + 1; i < size; ++i) {
      const double factor = A[i][p] / A[p][p];
      subtract_multiple(A[i], factor, A[p]);
      subtract_multiple(B[i], factor, B[p]);
    }
  }
  for (std::size_t p = size; p-- > 0;) {
    for (double& entry : B[p]) entry /= A[p][p];
    for (std::size_t i = 0; i < p; ++i) subtract_multiple(B[i], A[i][p], B[p]);
  }
  return B;
}

dense identity(int n) {
  dense unit = zeros(n, n);
  for (int i = 0; i < n; ++i) unit[i][i] = 1;
  return unit;
}

dense diagonal_inverse(const problem& system, int knot) {
  return solve(block_of(system, knot, middle), identity(system.n));
}

class random_source {
 public:
  explicit random_source(unsigned seed) : engine_(seed) {}

  // Uniform within +-size.
  values floats(int count, double size) {
    values drawn(count);
    for (double& value : drawn) value = size * (static_cast<double>(engine_()) / 0x1p31 - 1);
    return scaled(drawn, 1);
  }

  dense block(int n, double size) {
    dense drawn(n);
    for (values& row : drawn) row = floats(n, size);
    return drawn;
  }

 private:
  std::mt19937 engine_;
};

// S = B B' + shift I, where `next_row()` gives the two blocks of B's block-row k, in block-columns k and k
// + 1.
template <class NextRow>
problem gram_problem(int n, int knots, double shift, NextRow next_row) {
  const values no_strips(strip_index(n, knots, left, 0, 0));
  const values no_vector(static_cast<std::size_t>(n) * knots);
  problem system{n, knots, no_strips, no_strips, no_vector, no_vector};
  dense previous;
  for (int knot = 0; knot < knots; ++knot) {
    const auto [own, shared] = next_row();
    put_block(system.S, knot, middle, times(own, transposed(own)));
    put_block(system.S, knot, middle, times(shared, transposed(shared)));
    put_block(system.S, knot, middle, identity(n), shift);
    if (knot > 0) {
      const dense coupling = times(own, transposed(previous));
      put_block(system.S, knot, left, coupling);
      put_block(system.S, knot - 1, right, transposed(coupling));
    }
    previous = shared;
  }
  system.S = scaled(system.S, 1);
  return system;
}

// S v - b.
values long_product(const problem& system, const values& v, const values& b) {
  std::vector<long double> sums(b.size());
  for_each_entry(system, [&](int row, int column, long double entry) { sums[row] += entry * v.at(column); });
  values result(b.size());
  for (std::size_t i = 0; i < b.size(); ++i) result[i] = static_cast<double>(sums[i] - b[i]);
  return result;
}

}  // namespace

values diagonal_strips(const values& diagonal) {
  values strips;
  for (const double entry : diagonal) strips.insert(strips.end(), {0, entry, 0});
  return strips;
}

problem scalar_chain(double off, double diagonal, const values& b) {
  problem system{1,  static_cast<int>(b.size()),
                 {}, diagonal_strips(values(b.size(), 1 / diagonal)),
                 b,  values(b.size())};
  for (int knot = 0; knot < system.knots; ++knot) system.S.insert(system.S.end(), {off, diagonal, off});
  return with_corners(system, 0);
}

problem t4() { return scalar_chain(-1, 4, {2, 4, 6, 13}); }

problem random_problem(int n, int knots, unsigned seed) {
  random_source random(seed);
  problem system = gram_problem(n, knots, 0.25, [&] {
    dense own = random.block(n, std::sqrt(3.0 / n));
    return std::pair(std::move(own), random.block(n, std::sqrt(3.0 / n)));
  });
  system.Pinv = scaled(symmetric_stair(system), 1);
  system.b = random.floats(n * knots, 1);
  system.guess = random.floats(n * knots, 1);
  return system;
}

problem stiff_problem(int n, int knots, unsigned seed) {
  random_source random(seed);
  problem system = gram_problem(n, knots, 0, [&] {
    dense A = random.block(n, 0.5 / std::sqrt(n));
    for (int i = 0; i < n; ++i) A[i][i] += 1;
    dense negated = A;
    for (values& row : negated) row = scaled<double>(row, -1);
    return std::pair(A, negated);
  });
  system.b = random.floats(n * knots, 1);
  return system;
}

double& matrix_entry(problem& system, int row, int column) {
  const int n = system.n;
  return system.S.at(strip_index(n, row / n, column / n - row / n, row % n, column % n));
}

values block_jacobi(const problem& system) {
  values strips(system.S.size());
  for (int knot = 0; knot < system.knots; ++knot)
    put_block(strips, knot, middle, diagonal_inverse(system, knot));
  return strips;
}

values symmetric_stair(const problem& system) {
  values strips = block_jacobi(system);
  for (int knot = 1; knot < system.knots; ++knot) {
    const dense before = diagonal_inverse(system, knot - 1);
    const dense after = diagonal_inverse(system, knot);
    put_block(strips, knot, left, times(times(after, block_of(system, knot, left)), before), -1);
    put_block(strips, knot - 1, right, times(times(before, block_of(system, knot - 1, right)), after), -1);
  }
  return strips;
}

problem with_corners(problem system, double filler) {
  const int n = system.n;
  for (values* strips : {&system.S, &system.Pinv}) {
    for (int i = 0; i < n; ++i) {
      std::fill_n(&(*strips)[strip_index(n, 0, left, i, 0)], n, filler);
      std::fill_n(&(*strips)[strip_index(n, system.knots - 1, right, i, 0)], n, filler);
    }
  }
  return system;
}

values dense_solution(const problem& system) {
  dense A = zeros(system.unknowns(), system.unknowns());
  for_each_entry(system, [&](int row, int column, double entry) { A[row][column] = entry; });
  dense b;
  for (const double entry : system.b) b.push_back({entry});
  values x;
  for (const values& row : solve(std::move(A), std::move(b))) x.push_back(row[0]);
  return x;
}

values product(const problem& system, const values& v) { return long_product(system, v, values(v.size())); }

double residual_norm(const problem& system, const values& x) {
  return norm(long_product(system, x, system.b));
}

double norm(const values& v) {
  long double squares = 0;
  for (const long double entry : v) squares += entry * entry;
  return static_cast<double>(std::sqrt(squares));
}

double relative_error(const values& found, const values& expected) {
  if (found.size() != expected.size()) throw std::invalid_argument("vectors of different lengths");
  values difference = found;
  subtract_multiple(difference, 1, expected);
  return norm(difference) / norm(expected);
}

bool all_finite(const values& v) {
  return std::ranges::all_of(v, [](double entry) { return std::isfinite(entry); });
}

}  // namespace tridiag
