// The choice of a lowering, on devices that are made up.
#pragma once

#include "program/operators.cuh"

namespace programs {

inline constexpr detail::device_facts large_gpu{13000, 132, 227 << 10, 50 << 20, true};

inline detail::program_facts with_rows(std::size_t rows) { return {"", rows, 100 * rows, 32 * rows}; }

TEST_CASE("size decides between one block, the grid and a graph", "") {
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

TEST_CASE("a lowering that cannot work is refused", "[C14]") {
  detail::program_facts enqueued = with_rows(1000);
  enqueued.enqueued_operator = "F";
  CHECK_THAT(detail::choose({}, enqueued, large_gpu).reason,
             ContainsSubstring("\"F\" is an enqueued operator"));
  CHECK_REFUSED(detail::choose({.lowering = lowering::persistent}, enqueued, large_gpu),
                "\"F\" is an enqueued");
  CHECK_REFUSED(detail::choose({.lowering = lowering::host}, enqueued, large_gpu), "on_host");
  CHECK_REFUSED(detail::choose({.capacity = 1000000}, enqueued, large_gpu), "capacity");
  CHECK_REFUSED(detail::choose({.lowering = lowering::persistent, .blocks = 133}, with_rows(9), large_gpu),
                "132");
  detail::device_facts old = large_gpu;
  old.driver_version = 12020;
  CHECK(detail::choose({}, enqueued, old).form == lowering::gated);
  CHECK_REFUSED(detail::choose({.lowering = lowering::graph_loop}, enqueued, old), "12.4");
}

TEST_CASE("without conditional nodes a program runs gated, and says so", "[C14]") {
  REQUIRE_GPU();
  using text = decltype(repeated_product());
  detail::device_facts old = detail::facts_of_current_device();
  old.driver_version = 12020;
  const residua::on_device target{.capacity = 8};
  detail::arguments<text> given;
  auto ready = detail::prepare(repeated_product(), target.stream, given, A = gated_shift{{3}});
  using lowered = detail::device_executor<text, decltype(ready.operators)>;
  compiled<text> run(std::make_shared<lowered>(std::move(ready), target, old), given);
  CHECK_THAT(run.explain(), ContainsSubstring("gated, as the driver has no conditional nodes"));
  dual_vector<double> memory{1, 2, 3};
  run.launch(x = memory, limit = 2);
  CHECK(memory.to_vector() == values{3, 1, 2});
}

}  // namespace programs
