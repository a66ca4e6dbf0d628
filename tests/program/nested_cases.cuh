// A compiled program as the operator of another.
#pragma once

#include <future>

#include "program/operators.cuh"
#include "support/cuda_handles.hpp"
#include "support/gpu.hpp"
#include "support/stall.cuh"

namespace programs {

ON_EVERY_LOWERING("a compiled program is an operator of another", "") {
  constexpr input<"factors", double> factors;
  constexpr output<"y", double> y;
  dual_vector<double> given(values{1, 2, 3});
  const auto inner = compile_for(where, map(y = factors * b), factors = given);

  // The outer program has an enqueued operator, so it cannot be persistent.
  route outer = where;
  if (where.form == lowering::persistent) outer = {lowering::gated};
  outer.capacity = 8;
  dual_vector<double> memory(3, 1.0);
  auto run = compile_for(outer, repeated_product(), A = inner, x = memory);
  run.launch(limit = 2);
  CHECK(memory.to_vector() == values{1, 4, 9});

  for (double& factor : given.modify(residua::host)) factor = 2;
  run.launch(limit = 3);
  CHECK(memory.to_vector() == values{8, 32, 72});

  dual_vector<double> product(3, 0.0);
  where.with([&](auto side, const auto& /*target*/) {
    const auto from = memory.read(side);
    const auto to = product.modify(side);
    inner.apply(from.span(), to.span(), side);
  });
  CHECK(product.to_vector() == values{16, 64, 144});
}

TEST_CASE("programs on two streams take turns with the program that they share", "[while]") {
  REQUIRE_GPU();
  constexpr input<"factors", double> factors;
  constexpr output<"y", double> y;
  const dual_vector<double> given(values{1, 2, 3});
  const auto inner = residua::compile(map(y = factors * b), residua::on_device{}, factors = given);
  const auto first = support::make_stream(residua::backend::gpu);
  const auto second = support::make_stream(residua::backend::gpu);
  dual_vector<double> ones(3, 1.0);
  dual_vector<double> twos(3, 2.0);
  auto early = residua::compile(repeated_product(), residua::on_device{first.get()}, A = inner, x = ones);
  auto late = residua::compile(repeated_product(), residua::on_device{second.get()}, A = inner, x = twos);
  early.launch(limit = 1);  // These make the transfers, which could order the streams too.
  late.launch(limit = 1);

  const auto stalled = support::make_event();
  stall_stream(first.get(), 20'000);
  REQUIRE(cudaEventRecord(stalled.get(), first.get()) == cudaSuccess);
  early.launch(limit = 1);
  late.launch(limit = 1);
  REQUIRE(cudaStreamSynchronize(second.get()) == cudaSuccess);
  CHECK(cudaEventQuery(stalled.get()) == cudaSuccess);
  CHECK(ones.to_vector() == values{1, 4, 9});
  CHECK(twos.to_vector() == values{2, 8, 18});
}

// Each thread locks both inner programs, in the order of its own text.
TEST_CASE("two threads use two programs in opposite roles", "[while][slow]") {
  REQUIRE_GPU();
  constexpr input<"factors", double> factors;
  constexpr output<"y", double> y;
  const dual_vector<double> twos(3, 2.0);
  const dual_vector<double> halves(3, 0.5);
  const residua::on_device side{cudaStreamPerThread};
  twos.prefetch(side);
  halves.prefetch(side);
  const auto doubling = residua::compile(map(y = factors * b), side, factors = twos);
  const auto halving = residua::compile(map(y = factors * b), side, factors = halves);
  const auto after_many = [&side](const auto& first, const auto& second) {
    constexpr linear_operator<"second", double> B;
    constexpr scratch<"one", double> one;
    constexpr scratch<"other", double> other;
    dual_vector<double> memory(values{1, 2, 3});
    auto run =
        residua::compile(sequence(map(one = x), apply(other, A, one), apply(one, B, other), map(x = one)),
                         side, A = first, B = second, x = memory);
    for (int i = 0; i < 500; ++i) run.launch();
    return memory.to_vector();
  };
  auto theirs = std::async(std::launch::async, after_many, halving, doubling);
  CHECK(after_many(doubling, halving) == values{1, 2, 3});
  CHECK(theirs.get() == values{1, 2, 3});
}

}  // namespace programs
