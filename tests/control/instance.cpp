#include "control/instance.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <residua/io.hpp>

namespace control_test {

std::map<std::string, int> instance::solution_sizes() const {
  return {{"x", knots * n},
          {"u", steps() * m},
          {"costate", knots * n},
          {"K", steps() * m * n},
          {"u_multipliers", steps() * m},
          {"x_multipliers", knots * n},
          {"g_multipliers", row_knots() * rows}};
}

void repeat(instance& problem, int knots, const arrays& knot) {
  for (const auto& [name, values] : knot) {
    array& to = problem.given[name];
    to.clear();
    for (int k = 0; k < knots; ++k) to.insert(to.end(), values.begin(), values.end());
  }
}

instance without_limits(instance problem) {
  std::erase_if(problem.given, [](const auto& entry) {
    return entry.first.find('_') != std::string::npos || entry.first == "C" || entry.first == "D";
  });
  problem.rows = 0;
  problem.reference.clear();
  return problem;
}

std::vector<instance> read_case(const std::filesystem::path& folder, bool with_limits) {
  const auto B = residua::io::read_npy<double>(folder / "B.npy").shape;
  std::vector<instance> members(B[0], {.n = static_cast<int>(B[2]),
                                       .m = static_cast<int>(B[3]),
                                       .knots = static_cast<int>(B[1] + 1),
                                       .given = {},
                                       .reference = {}});
  const auto read_folder = [&](const std::filesystem::path& path, arrays instance::* into) {
    for (const auto& file : std::filesystem::directory_iterator(path)) {
      if (file.path().extension() != ".npy") continue;
      const auto whole = residua::io::read_npy<double>(file.path());
      const std::size_t size = whole.values.size() / members.size();
      for (std::size_t index = 0; index < members.size(); ++index) {
        const double* const first = whole.values.data() + index * size;
        (members[index].*into)[file.path().stem().string()].assign(first, first + size);
        if (file.path().stem() == "D") members[index].rows = static_cast<int>(whole.shape[2]);
      }
    }
  };
  read_folder(folder, &instance::given);
  if (with_limits) read_folder(folder / "limits", &instance::given);
  read_folder(folder / (with_limits ? "limited" : "free"), &instance::reference);
  return members;
}

namespace {

array sizes_by_entry(const array& values, int width) {
  array sizes(width);
  for (std::size_t i = 0; i < values.size(); ++i)
    sizes[i % width] = std::max(sizes[i % width], std::fabs(values[i]));
  return sizes;
}

// An array's entry, or `absent`.
struct reader {
  const arrays& all;

  long double operator()(const char* name, int index, double absent = 0) const {
    const auto found = all.find(name);
    return found == all.end() || index >= static_cast<int>(found->second.size()) ? absent
                                                                                 : found->second[index];
  }
};

void raise_to(double& largest, long double value) {
  if (!(value <= largest)) largest = static_cast<double>(value);
}

// What one limited value adds. `kind` is u, x or g.
void add_limit(figures& sum, const arrays& all, const std::string& kind, int index, long double value,
               double size) {
  const reader given{all};
  const long double excess = std::max({given((kind + "_min").c_str(), index, -infinity) - value,
                                       value - given((kind + "_max").c_str(), index, infinity), 0.0L});
  const long double l1 = given((kind + "_l1").c_str(), index), l2 = given((kind + "_l2").c_str(), index);
  if ((all.contains(kind + "_l1") || all.contains(kind + "_l2")) && std::isfinite(l1 + l2)) {
    sum.cost += static_cast<double>(l1 * excess + l2 * excess * excess / 2);
  } else if (excess > 0) {
    raise_to(sum.violation, excess);
    raise_to(sum.relative_violation, excess / size);
    if (kind == "u") raise_to(sum.outside_box, excess);
  }
}

// The general rows of a knot, with their forces on [u; x].
void add_rows(figures& sum, std::vector<long double>& gradient, const instance& p, const outcome& found,
              int k) {
  const reader given{p.given}, solved{found.solved};
  const array of_u = p.rows > 0 ? sizes_by_entry(found.at("u"), p.m) : array{};
  const array of_x = p.rows > 0 ? sizes_by_entry(found.at("x"), p.n) : array{};
  for (int row = k * p.rows; k < p.row_knots() && row < (k + 1) * p.rows; ++row) {
    long double value = 0, size = 0;
    for (int j = 0; j < p.m + p.n; ++j) {
      const bool is_input = j < p.m;
      const long double entry = is_input ? given("D", row * p.m + j) : given("C", row * p.n + j - p.m);
      value += entry * (is_input ? solved("u", k * p.m + j) : solved("x", k * p.n + j - p.m));
      size += std::fabs(entry) * (is_input ? of_u[j] : of_x[j - p.m]);
      gradient[j] += entry * solved("g_multipliers", row);
    }
    add_limit(sum, p.given, "g", row, value, static_cast<double>(size));
  }
}

}  // namespace

double error_by_entry(const array& found, const array& expected, int width, double floor) {
  const array sizes = sizes_by_entry(expected, width);
  const double least = floor * std::ranges::max(sizes);
  double worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (found.at(i) != expected[i])
      raise_to(worst, std::fabs(found[i] - expected[i]) / std::max(sizes[i % width], least));
    if (std::isnan(worst)) break;
  }
  return worst;
}

double error_of(const instance& problem, const outcome& found, double floor) {
  const double of_x = error_by_entry(found.at("x"), problem.reference.at("x"), problem.n, floor);
  const double of_u = error_by_entry(found.at("u"), problem.reference.at("u"), problem.m, floor);
  return std::isnan(of_u) ? of_u : std::max(of_x, of_u);
}

figures figures_of(const instance& problem, const outcome& found) {
  const int n = problem.n, m = problem.m;
  const reader given{problem.given}, solved{found.solved};
  const array of_u = sizes_by_entry(found.at("u"), m), of_x = sizes_by_entry(found.at("x"), n);
  figures sum{};
  for (int k = 0; k < problem.knots; ++k) {
    const auto x = [&](int i) { return solved("x", k * n + i); };
    const auto u = [&](int i) { return solved("u", k * m + i); };
    std::vector<long double> gradient(m + n);
    long double cost = 0;
    for (int i = 0; i < m; ++i) {
      long double Hz = 0;
      for (int j = 0; j < m; ++j) Hz += given("R", (k * m + i) * m + j) * u(j);
      for (int j = 0; j < n; ++j) Hz += given("M", (k * m + i) * n + j) * x(j);
      cost += u(i) * (Hz / 2 + given("r", k * m + i));
      gradient[i] = Hz + given("r", k * m + i) + solved("u_multipliers", k * m + i);
      for (int j = 0; j < n; ++j)
        gradient[i] += given("B", (k * n + j) * m + i) * solved("costate", (k + 1) * n + j);
      add_limit(sum, problem.given, "u", k * m + i, u(i), of_u[i]);
    }
    for (int i = 0; i < n; ++i) {
      long double Hz = 0, next = given("c", k * n + i);
      for (int j = 0; j < m; ++j) {
        Hz += given("M", (k * m + j) * n + i) * u(j);
        next += given("B", (k * n + i) * m + j) * u(j);
      }
      for (int j = 0; j < n; ++j) {
        Hz += given("Q", (k * n + i) * n + j) * x(j);
        next += given("A", (k * n + i) * n + j) * x(j);
        gradient[m + i] += given("A", (k * n + j) * n + i) * solved("costate", (k + 1) * n + j);
      }
      cost += x(i) * (Hz / 2 + given("q", k * n + i));
      gradient[m + i] +=
          Hz + given("q", k * n + i) - solved("costate", k * n + i) + solved("x_multipliers", k * n + i);
      raise_to(sum.stationarity, std::fabs(next - solved("x", (k + 1) * n + i)));
      if (k == 0) raise_to(sum.stationarity, std::fabs(given("x0", i) - x(i)));
      if (k > 0) add_limit(sum, problem.given, "x", k * n + i, x(i), of_x[i]);
    }
    add_rows(sum, gradient, problem, found, k);
    for (const long double entry : gradient) raise_to(sum.stationarity, std::fabs(entry));
    sum.cost += static_cast<double>(cost);
  }
  return sum;
}

}  // namespace control_test
