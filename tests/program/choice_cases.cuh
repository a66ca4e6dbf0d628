// The choice of a lowering, on devices that are made up.
#pragma once

#include "program/operators.cuh"

namespace programs {

inline constexpr detail::device_facts large_gpu{132, 227 << 10, true};

inline detail::program_facts with_rows(std::size_t rows) { return {"", rows, 100 * rows, 32 * rows}; }

TEST_CASE("size decides between one block, the grid and a graph") {
  const detail::choice small = detail::choose({}, with_rows(1000), large_gpu);
  CHECK((small.form == lowering::persistent && small.on_chip));
  const detail::choice middling = detail::choose({}, with_rows(200000), large_gpu);
  CHECK((middling.form == lowering::persistent && !middling.on_chip && middling.blocks == 131));
  CHECK(detail::choose({}, with_rows(10000000), large_gpu).form == lowering::graph_loop);

  detail::device_facts modest = large_gpu;
  modest.shared_limit = 16 << 10;
  CHECK(!detail::choose({}, with_rows(1000), modest).on_chip);
  modest.cooperative = false;
  CHECK(detail::choose({}, with_rows(200000), modest).form == lowering::graph_loop);
}

TEST_CASE("what a capture holds does not depend on the size of the GPU") {
  // A Jetson Orin Nano, a T4, an RTX 3060, an RTX 4090 and a B200.
  const detail::device_facts device =
      GENERATE(detail::device_facts{4, 163 << 10, true}, detail::device_facts{40, 64 << 10, true},
               detail::device_facts{28, 99 << 10, true}, detail::device_facts{128, 99 << 10, true},
               detail::device_facts{148, 227 << 10, true});
  for (std::size_t rows = 10; rows < 100'000'000; rows += rows / 8) {
    CAPTURE(rows);
    const detail::choice here = detail::choose({}, with_rows(rows), device);
    const detail::choice there = detail::choose({}, with_rows(rows), large_gpu);
    CHECK(here.form == (100 * rows <= 128 << 20 ? lowering::persistent : lowering::graph_loop));
    CHECK((here.blocks > 1) == (there.blocks > 1));  // A cooperative launch.
  }
}

TEST_CASE("columns share a graph, unless they are few and small") {
  const auto form_for = [](std::size_t rows, std::size_t columns) {
    detail::program_facts facts = with_rows(rows);
    facts.columns = columns;
    return detail::choose({}, facts, large_gpu).form;
  };
  CHECK(form_for(1000, 3) == lowering::persistent);
  CHECK(form_for(1000, 4) == lowering::graph_loop);
  CHECK(form_for(1000000, 1) == lowering::persistent);
  CHECK(form_for(1000000, 2) == lowering::graph_loop);
}

TEST_CASE("a lowering that cannot work is refused") {
  detail::program_facts enqueued = with_rows(1000);
  enqueued.enqueued_operator = "F";
  CHECK_THAT(detail::choose({}, enqueued, large_gpu).reason,
             ContainsSubstring("\"F\" is an enqueued operator"));
  CHECK_REFUSED(detail::choose({.lowering = lowering::persistent}, enqueued, large_gpu),
                "\"F\" is an enqueued");
  CHECK_REFUSED(detail::choose({.lowering = lowering::host}, enqueued, large_gpu), "on_host");
  CHECK_REFUSED(detail::choose({.capacity = 1000000}, enqueued, large_gpu), "capacity");
  enqueued.columns = 64;
  CHECK_REFUSED(detail::choose({.lowering = lowering::gated}, enqueued, large_gpu), "at most 512, not 1024");
  CHECK_REFUSED(detail::choose({.lowering = lowering::persistent, .blocks = 133}, with_rows(9), large_gpu),
                "132");
}

TEST_CASE("the choice keeps to the lowerings that the target names") {
  constexpr detail::lowering_set graph{detail::bits_of<lowering::graph_loop>};
  constexpr detail::lowering_set kernel{detail::bits_of<lowering::persistent>};
  constexpr detail::lowering_set no_while{detail::bits_of<lowering::persistent, lowering::gated>};
  detail::program_facts enqueued = with_rows(1000);
  enqueued.enqueued_operator = "F";
  CHECK(detail::choose_among(graph, {}, with_rows(1000), large_gpu).form == lowering::graph_loop);
  CHECK(detail::choose_among(no_while, {}, with_rows(10000000), large_gpu).form == lowering::persistent);
  CHECK(detail::choose_among(no_while, {}, enqueued, large_gpu).form == lowering::gated);
  CHECK_REFUSED(detail::choose_among(kernel, {}, enqueued, large_gpu), "\"F\" is an enqueued");
  CHECK_REFUSED(detail::choose_among(graph, {.lowering = lowering::gated}, with_rows(9), large_gpu),
                "the gated lowering is not among");
}

TEST_CASE("a program runs with the kernels of one lowering", "[while]") {
  REQUIRE_GPU();
  const auto check = [](const auto& target, lowering expected) {
    dual_vector<double> memory(values{1, 2, 3});
    auto run = residua::compile(repeated_product(), target, A = shift{3}, x = memory);
    CHECK(run.chosen_lowering() == expected);
    run.launch(limit = 1);
    CHECK(memory.to_vector() == values{2, 3, 1});
  };
  check(residua::on_device_with<lowering::graph_loop>{}, lowering::graph_loop);
  check(residua::on_device_with<lowering::persistent>{}, lowering::persistent);
}

TEST_CASE("a small program stays in one block where its scratch does not fit there") {
  REQUIRE_GPU();
  using text = decltype(repeated_product());
  detail::device_facts modest = detail::facts_of_current_device();
  modest.shared_limit = 4 << 10;
  constexpr std::size_t length = 1000;
  detail::arguments<text> given;
  auto ready =
      detail::prepare(repeated_product(), cuda::stream_ref{cudaStream_t{}}, given, A = shift{length});
  using lowered = detail::device_executor<text, decltype(ready.operators)>;
  compiled<text> run(std::make_shared<lowered>(std::move(ready), residua::on_device{}, modest), given);
  CHECK_THAT(run.explain(), ContainsSubstring("one block holds the scratch in global memory"));
  dual_vector<double> memory(length, 0.0);
  memory.modify(residua::host)[4] = 3;
  for (const std::size_t position : {2, 0}) {
    CHECK(run.launch(x = memory, limit = 2).get(total) == 3);
    CHECK(memory.to_vector()[position] == 3);
  }
}

}  // namespace programs
