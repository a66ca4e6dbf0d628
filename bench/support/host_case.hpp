// The block-tridiagonal systems that benchmarks run on, in the host's memory.
#pragma once

#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <residua/batched/problem.hpp>
#include <residua/io/npy_reader.hpp>

namespace bench {

/// Member 0 of `model`_n`n`_k`knots` in RESIDUA_DATA. Without that, a synthetic system of the same size.
struct tridiag_case {
  std::string model;
  int n;
  int knots;

  [[nodiscard]] std::string name() const {
    return model + " n" + std::to_string(n) + " k" + std::to_string(knots);
  }

  [[nodiscard]] std::filesystem::path folder() const {
    const char* root = std::getenv("RESIDUA_DATA");
    if (root == nullptr) return {};
    const auto path = std::filesystem::path(root) / "tridiag" /
                      (model + "_n" + std::to_string(n) + "_k" + std::to_string(knots));
    return std::filesystem::exists(path) ? path : std::filesystem::path{};
  }

  [[nodiscard]] residua::batched::shape shape(std::size_t batch) const {
    return {static_cast<std::uint32_t>(n), static_cast<std::uint32_t>(knots), batch};
  }

  /// The row's label, which says when the real system was not at hand.
  [[nodiscard]] std::string label() const {
    return folder().empty() && model != "synthetic" ? name() + " (synthetic)" : name();
  }
};

/// The Laplacian of a grid of n x knots points, with weights over four decades so that CG is slow to
/// converge.
template <class T>
std::vector<T> synthetic_strips(int n, int knots) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run times the same system.
  std::vector<T> S(static_cast<std::size_t>(knots) * n * 3 * n);
  const auto at = [&](int i, int j) -> T& { return S[i * 3 * n + j - (i / n - 1) * n]; };
  for (int row = 0; row < n * knots; ++row) {
    at(row, row) += T(1e-2);
    for (const int other : {row + 1, row + n}) {
      if (other >= n * knots) continue;
      const T weight = std::pow(T(10), std::uniform_real_distribution<T>(0, 4)(random));
      at(row, row) += weight;
      at(other, other) += weight;
      at(other, row) = at(row, other) -= weight;
    }
  }
  return S;
}

/// S and b of `batch` copies of one system. Each b has `pad` zeros at either end.
template <class T>
std::pair<std::vector<T>, std::vector<T>> host_case(const tridiag_case& source, std::size_t batch, int pad) {
  const residua::batched::shape shape = source.shape(batch);
  std::vector<T> strips;
  std::vector<T> rhs;
  if (const auto folder = source.folder(); folder.empty()) {
    strips = synthetic_strips<T>(source.n, source.knots);
    for (std::size_t i = 0; i < shape.unknowns(); ++i) rhs.push_back(std::sin(static_cast<T>(i * i % 1000)));
  } else {
    strips = residua::io::read_npy<T>(folder / "S.npy").values;
    rhs = residua::io::read_npy<T>(folder / "b.npy").values;
  }
  strips.resize(shape.matrix_elements());
  rhs.resize(shape.unknowns());
  rhs.insert(rhs.begin(), pad, 0);
  rhs.insert(rhs.end(), pad, 0);

  std::pair<std::vector<T>, std::vector<T>> all;
  for (std::size_t i = 0; i < batch; ++i) {
    all.first.insert(all.first.end(), strips.begin(), strips.end());
    all.second.insert(all.second.end(), rhs.begin(), rhs.end());
  }
  return all;
}

/// Registers body(state, arguments...), which reports its own times.
template <class Body, class... Arguments>
void register_timed(const std::string& name, const Body& body, const Arguments&... arguments) {
  benchmark::RegisterBenchmark(name.c_str(), body, arguments...)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond)
      ->Iterations(3);
}

}  // namespace bench
