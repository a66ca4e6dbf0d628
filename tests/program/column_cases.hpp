// Columns that go their own ways through a small program, with each kind of operator, on the host and in the
// emulator.
#pragma once

#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory_resource>
#include <type_traits>
#include <vector>

#include <residua/sparse.hpp>

#include "program/emulated_target.hpp"
#include "solvers/systems.hpp"
#include "support/refusal.hpp"

namespace several_columns {

using namespace residua::program;
using residua::lowering;
using values = std::vector<double>;

inline constexpr std::size_t order = 70;
inline constexpr linear_operator<"F", double> F;
inline constexpr inout<"x", double> x;
inline constexpr log_vector<"totals", double> totals;
inline constexpr scalar<"total", double> total;
inline constexpr scalar<"doublings", std::uint32_t> doublings;

/// F doubles. Applies it until the sum of x reaches 1000, at most five times. Passing 100 adds 1 to each
/// element.
struct growth {
  static auto text() {
    constexpr scratch<"v", double> v;
    constexpr scratch<"w", double> w;
    const auto crossed = total >= 100 && total < 200;
    return sequence(map(v = x, total = sum(x)),
                    loop(doublings, 5, total < 1000, apply(w, F, v), map(v = w, total = sum(w)),
                         when(crossed, map(v += 1, total = sum(v))), step(totals.set(doublings, total))),
                    map(x = v));
  }
};

struct by_rows {
  using value_type = double;
  static constexpr bool is_enqueued = false;
  int* products;

  static std::size_t rows() { return order; }
  static std::size_t columns() { return order; }
  template <class X>
  static double row(std::size_t i, const X& v) {
    return 2 * v[i];
  }
};

struct without_gate {
  using value_type = double;
  static constexpr bool is_enqueued = true;
  int* products;

  static std::size_t rows() { return order; }
  static std::size_t columns() { return order; }
  template <class Side>
  void apply(cuda::std::span<const double> v, cuda::std::span<double> w, Side /*side*/) const {
    ++*products;
    for (std::size_t i = 0; i < order; ++i) w[i] = 2 * v[i];
  }
};

struct with_gate : without_gate {
  template <class Side>
  void apply(cuda::std::span<const double> v, cuda::std::span<double> w, Side side,
             residua::gate entry = {}) const {
    if (!entry.closed()) without_gate::apply(v, w, side);
  }
};

TEMPLATE_TEST_CASE("each column goes its own way, and one that has ended costs no product", "", by_rows,
                   without_gate, with_gate) {
  const lowering form = GENERATE(lowering::host, lowering::graph_loop, lowering::gated);
  CAPTURE(to_string(form));
  values all =
      sparse::joined<double>({values(order, 4), values(order, 20), values(order, 1), values(order, 0)});
  values logged(std::size_t{4} * 3, -1);
  int products = 0;
  const auto compile_for = [&](const auto& target) {
    return compile(named<growth>(), residua::in_columns(4, target), F = TestType{&products}, x = all,
                   totals = logged);
  };
  auto run =
      form == lowering::host ? compile_for(residua::on_host{}) : compile_for(emulated::target{form, 2, 1, 8});
  auto outcome = run.launch();

  CHECK(outcome.get_columns(doublings) == std::vector<std::uint32_t>{2, 0, 4, 5});
  CHECK(all ==
        sparse::joined<double>({values(order, 16), values(order, 20), values(order, 24), values(order, 0)}));
  CHECK(logged == values{560, 1120, -1, -1, -1, -1, 210, 420, 840, 0, 0, 0});
  // Only WHILE nodes can skip an operator that knows no gate.
  const bool skips = form != lowering::gated || std::is_same_v<TestType, with_gate>;
  if (TestType::is_enqueued && skips) CHECK(products == 2 + 0 + 4 + 5);
  CHECK(!outcome.cut_short());
  CHECK_REFUSED(outcome.get(total), "it has 4 columns");
}

struct counting_nonzeros : without_gate {
  template <class Side>
  void apply(cuda::std::span<const double> v, cuda::std::span<double> w, Side /*side*/) const {
    *products += static_cast<int>(std::ranges::count_if(v, [](double entry) { return entry != 0; }));
    std::ranges::fill(w, 0);
  }
};

TEST_CASE("an operator that knows no gate sees zeros where its operand was never written") {
  constexpr scratch<"v", double> v;
  constexpr scratch<"w", double> w;
  const auto text = sequence(map(total = sum(x)), when(total > 0, map(v = x), apply(w, F, v), map(x = w)));
  std::vector<std::byte> junk(1 << 16, std::byte{0x55});
  std::pmr::monotonic_buffer_resource memory(junk.data(), junk.size(), std::pmr::null_memory_resource());
  values all = sparse::joined<double>({values(order, -1), values(order, 1)});
  int nonzeros = 0;
  compile(text, residua::in_columns(2, emulated::target{lowering::gated, 2, 1, 8, true, &memory}),
          F = counting_nonzeros{&nonzeros}, x = all)
      .launch();
  CHECK(nonzeros == order);
  CHECK(all == sparse::joined<double>({values(order, -1), values(order, 0)}));
}

TEST_CASE("columns that share a row each multiply it by their own scalars") {
  constexpr scratch<"w", double> w;
  constexpr scalar<"first", double> first;
  const auto A = sparse::with_hubs<double>(order);
  const auto matrix = A.csr();
  const residua::csr_operator rows(matrix, residua::host, {2, 16});
  const auto text = sequence(map(first = sum(select(element == 0, x, 0))),
                             loop(doublings, 1, first > 0, apply(w, F, first * x), map(x = w)));
  const values given = sparse::random_values<double>(11 * order, 3);
  values all = given;
  const auto launch_on = [&](const auto& target) {
    return compile(text, residua::in_columns(11, target), F = rows, x = all).launch().get_columns(first);
  };
  const values factors = GENERATE(true, false) ? launch_on(residua::on_host{})
                                               : launch_on(emulated::target{lowering::graph_loop, 2, 1});

  REQUIRE(std::ranges::count_if(factors, [](double factor) { return factor > 0; }) >= 5);
  REQUIRE(std::ranges::min(factors) < 0);
  for (std::size_t c = 0; c < 11; ++c) {
    const values before = sparse::column_of(given, c, order);
    values wanted = before;
    for (std::size_t i = 0; i < order && before[0] > 0; ++i)
      wanted[i] = before[0] * static_cast<double>(A.row_times(i, before).real());
    CHECK(sparse::worst_error(sparse::column_of(all, c, order), wanted) < 1e-12);
  }
}

TEST_CASE("lengths that make no columns are refused") {
  values uneven(2 * order + 1);
  const auto compile_for = [&](std::size_t count) {
    return compile(named<growth>(), residua::in_columns(count, residua::on_host{}), F = by_rows{},
                   x = uneven);
  };
  CHECK_REFUSED(compile_for(2), "\"x\" has 141 elements, which do not make 2 columns");
  CHECK_REFUSED(compile_for(3), "70 elements (the columns of \"F\") and 47");
  CHECK_REFUSED(compile_for(0), "from 1 to 256 columns, not 0");
  CHECK_REFUSED(compile_for(257), "from 1 to 256 columns, not 257");
}

}  // namespace several_columns
