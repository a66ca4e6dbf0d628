// What is refused, and that each refusal names its operand.
#pragma once

#include <array>
#include <optional>
#include <utility>

#include "program/operators.cuh"

namespace programs {

template <class... Arguments>
concept accepted =
    requires(Arguments... given) { residua::compile(repeated_product(), residua::on_host{}, given...); };

template <const auto& Symbol, class V>
using bound = decltype(Symbol = std::declval<V>());

TEST_CASE("a wrong type, a missing operator or a foreign symbol does not compile") {
  using matrix = bound<A, shift>;
  STATIC_CHECK(accepted<matrix, bound<x, values&>>);
  STATIC_CHECK(accepted<matrix, bound<x, cuda::std::span<double>>>);
  STATIC_CHECK(!accepted<bound<x, values&>>);
  STATIC_CHECK(!accepted<matrix, bound<x, std::vector<float>&>>);
  STATIC_CHECK(!accepted<matrix, bound<x, const values&>>);
  STATIC_CHECK(!accepted<matrix, bound<x, const dual_vector<double>&>>);
  STATIC_CHECK(!accepted<matrix, bound<x, values>>);
  STATIC_CHECK(!accepted<matrix, bound<x, std::array<double, 3>>>);
  STATIC_CHECK(!accepted<matrix, bound<b, values&>>);
  STATIC_CHECK(!accepted<matrix, bound<v, values&>>);
}

TEST_CASE("a program that cannot work is refused") {
  const auto check = [](const auto& text, const auto&... given) {
    residua::compile(text, residua::on_host{}, given...);
  };
  values four(4);
  values three(3);
  CHECK_REFUSED(check(apply(x, A, x), A = shift{4}), "\"x\" is both the input and an output of \"x = A x\"");
  CHECK_REFUSED(check(map(x += A * x), A = shift{4}), "\"x\" is both the input and an output");
  CHECK_REFUSED(check(map(x = v), x = four), "\"v\" is read before it is written");
  CHECK_REFUSED(check(map(total = sum(x), x = total), x = four), "\"total\" is read while");
  CHECK_REFUSED(check(map(x = b), x = four, b = three), "and 3 (as \"b\" was bound)");
  CHECK_REFUSED(check(map(total = sum(x), total = dot(x, x)), x = four), "\"total\" is summed twice");
  CHECK_REFUSED(check(map(x = b)), "nothing gives \"b\" a length");
  CHECK_REFUSED(check(map(x = input<"x", float>{})), "two different symbols are named \"x\"");
  CHECK_REFUSED(check(apply(x, A, b), A = gated_shift{{4}}), "\"A\" is an enqueued operator");
  CHECK_REFUSED(check(repeated_product(), A = shift{4, 3}), "(the columns of \"A\")");
  CHECK_REFUSED(residua::lowering_named("fast"), "graph_loop, gated");
  CHECK(residua::lowering_named("gated") == lowering::gated);
}

ON_EVERY_LOWERING("a launch needs all its operands, and follows them", "") {
  where.capacity = 4;
  auto run = compile_for(where, repeated_product(), A = shift{3});
  std::optional memory = dual_vector<double>{1, 2, 3};
  CHECK_REFUSED(run.launch(limit = 1), "\"x\" is not bound");
  CHECK_REFUSED(run.launch(x = *memory), "the parameter \"limit\" has no value");
  run.bind(x = *memory, limit = 1);
  dual_vector<double> moved = std::move(*memory);
  run.launch();
  CHECK(moved.to_vector() == values{2, 3, 1});
  {
    const auto reader = moved.read(residua::host);
    CHECK_REFUSED(run.launch(), "\"x\": ");
  }
  moved.resize(4);
  CHECK_REFUSED(run.launch(), "\"x\" was resized");
  CHECK_REFUSED(run.bind(x = moved), "\"x\" has 4 elements where 3 are needed");
  memory = dual_vector<double>{7, 8, 9};
  run.bind(x = *memory);
  CHECK(run.launch().get(total) == 24);
  memory.reset();
  CHECK_REFUSED(run.launch(), "destroyed");
}

/// Reads its product back, as a solve must not.
struct reads_back : gated_shift {
  double* on_host;

  void apply(cuda::std::span<const double> from, cuda::std::span<double> to, cuda::stream_ref stream,
             residua::gate entry = {}) const {
    gated_shift::apply(from, to, stream, entry);
    residua::cuda_memory::copy(on_host, to.data(), sizeof(double), stream);
  }
};

TEST_CASE("an operator that leaves the device is refused", "[while]") {
  REQUIRE_GPU();
  const route where{GENERATE(lowering::graph_loop, lowering::gated)};
  double landing = 0;
  CHECK_REFUSED(residua::compile(repeated_product(), where.device(), A = reads_back{{{4}}, &landing}),
                "\"A\" allocates, calls the host");
  dual_vector<double> memory{1, 2};
  CHECK(residua::compile(repeated_product(), where.device(), A = shift{2})
            .launch(x = memory, limit = 1)
            .get(total) == 3);
}

}  // namespace programs
