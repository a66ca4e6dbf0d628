// Every way that a program can run, for a test case to be repeated on.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstdint>
#include <cuda/stream_ref>

#include <residua/program/target.hpp>
#include <residua/runtime/coherence.hpp>

#include "support/gpu.hpp"

struct route {
  residua::lowering form;
  std::uint32_t blocks = 0;
  std::uint32_t capacity = 256;
  cudaStream_t stream = nullptr;

  [[nodiscard]] bool on_gpu() const { return form != residua::lowering::host; }
  [[nodiscard]] residua::on_device device() const { return {stream, form, capacity, blocks}; }

  /// Returns `use(side, target)`.
  template <class Use>
  // NOLINTNEXTLINE(modernize-use-nodiscard): `use` may return nothing.
  decltype(auto) with(const Use& use) const {
    return on_gpu() ? use(cuda::stream_ref{stream}, device()) : use(residua::host, residua::on_host{});
  }
};

/// Makes the test case run once for each lowering of the device. Skips where there is no GPU.
inline route next_gpu_route() {
  using residua::lowering;
  REQUIRE_GPU();
  return GENERATE(route{lowering::graph_loop}, route{lowering::gated}, route{lowering::persistent, 1},
                  route{lowering::persistent, 3});
}

// The tags tell racecheck what to leave out; see docs/contributing/testing.md.
#define ROUTES_DEFINE(function, name, tags)                                \
  static void function(route where);                                       \
  TEST_CASE(name " (host)", tags) { function({residua::lowering::host}); } \
  TEST_CASE(name " (graph_loop)", tags "[while]") {                        \
    REQUIRE_GPU();                                                         \
    function({residua::lowering::graph_loop});                             \
  }                                                                        \
  TEST_CASE(name " (gated)", tags "[gated]") {                             \
    REQUIRE_GPU();                                                         \
    function({residua::lowering::gated});                                  \
  }                                                                        \
  TEST_CASE(name " (persistent)", tags) {                                  \
    REQUIRE_GPU();                                                         \
    const std::uint32_t blocks = GENERATE(1, 3);                           \
    CAPTURE(blocks);                                                       \
    function({residua::lowering::persistent, blocks});                     \
  }                                                                        \
  static void function(route where)

/// Test cases with one body, which is given a `route where`.
#define ON_EVERY_LOWERING(name, tags) ROUTES_DEFINE(INTERNAL_CATCH_UNIQUE_NAME(on_route_), name, tags)
