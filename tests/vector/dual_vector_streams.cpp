// A dual vector among streams, threads, devices and resets.
#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <optional>
#include <thread>

#include "support/refusal.hpp"
#include "vector/machine/machine.hpp"

using machine::counted_on_device;
using machine::floats;
using machine::seen_on_device;
using machine::vector;
using residua::coherence;
using residua::host;

TEST_CASE("A read follows a slow write on another stream") {
  const machine::device device;
  const machine::stream slow, fast;
  vector x = counted_on_device(3, slow);
  machine::synchronize();
  machine::stall(slow);
  machine::add(10, x.modify(slow).span(), slow);
  SECTION("On a stream") { CHECK(seen_on_device(x, fast) == floats{11, 12, 13}); }
  SECTION("On the host") { CHECK(x.to_vector() == floats{11, 12, 13}); }
}

TEST_CASE("A write follows slow reads on any number of other streams") {
  const machine::device device;
  const std::array<machine::stream, 20> readers;
  const machine::stream writer;
  vector x = counted_on_device(3, writer);
  const std::size_t slow = GENERATE(0U, 7U, 8U, 19U);
  machine::stall(readers[slow]);
  std::vector<std::function<floats()>> seen;
  seen.reserve(readers.size());
  for (const auto& reader : readers) seen.push_back(machine::observe(x.read(reader).span(), reader));

  machine::add(10, x.modify(writer).span(), writer);
  CHECK(x.to_vector() == floats{11, 12, 13});
  for (const auto& each : seen) CHECK(each() == floats{1, 2, 3});
}

TEST_CASE("An upload delivers the values as of the call") {
  const machine::device device;
  const machine::stream busy;
  const bool pinned = GENERATE(false, true);
  std::optional<vector> x(vector({1, 2, 3}, {.pinned = pinned}));
  x->prefetch(busy);
  CHECK(machine::is_pinned(x->read(host).begin()) == pinned);
  x->modify(host)[0] = 4;

  machine::stall(busy);
  const auto seen = machine::observe(x->read(busy).span(), busy);
  SECTION("The host side is overwritten") { std::ranges::fill(x->overwrite(host), 0.0F); }
  SECTION("The vector is destroyed") { x.reset(); }
  CHECK(seen() == floats{4, 2, 3});
}

TEST_CASE("Memory outlives the work on it, and a vector its streams") {
  const machine::device device;
  SECTION("The vector goes first") {
    const machine::stream busy, other;
    std::optional<vector> x = counted_on_device(3, other);
    machine::stall(busy);
    const auto seen = machine::observe(x->read(busy).span(), busy);
    x.reset();
    machine::count_from(50, vector(3).overwrite(other).span(), other);  // Would reuse the memory.
    machine::synchronize();
    CHECK(seen() == floats{1, 2, 3});
  }
  SECTION("The stream goes first") {
    vector x;
    {
      const machine::stream brief;
      machine::stall(brief);
      x = counted_on_device(3, brief);
    }
    vector copy = x;
    copy.resize(4);
    CHECK(seen_on_device(copy, machine::stream()) == floats{1, 2, 3, 0});
    CHECK(x.to_vector() == floats{1, 2, 3});
  }
}

namespace {
vector alive_at_exit;
}

// A failure shows in the exit status of the program.
TEST_CASE("A global vector may hold device memory at exit", "[slow]") {
  {
    const machine::device device;
  }
  const machine::stream stream;
  alive_at_exit = counted_on_device(3, stream);
  CHECK(seen_on_device(alive_at_exit, stream) == floats{1, 2, 3});
}

TEST_CASE("A device reset loses only the values that were on the device alone", "[slow]") {
  const machine::device device;
  vector mirrored({1, 2, 3}, {.pinned = true});
  vector lost, untouched;
  {
    const machine::stream before;
    mirrored.prefetch(before);
    lost = counted_on_device(3, before);
    untouched = lost;
    machine::synchronize();
  }
  machine::reset();

  CHECK(mirrored.to_vector() == floats{1, 2, 3});
  CHECK_REFUSED(lost.read(host), "has been reset");
  const machine::stream after;
  CHECK(seen_on_device(mirrored, after) == floats{1, 2, 3});
  machine::count_from(4, lost.overwrite(after).span(), after);
  CHECK(lost.to_vector() == floats{4, 5, 6});
}

TEST_CASE("A failed allocation leaves the vector as it was", "[slow]") {
  const machine::device device;
  const machine::stream stream;
  vector huge(machine::too_many_elements());
  CHECK_THROWS_WITH(huge.overwrite(stream), Catch::Matchers::ContainsSubstring("out of memory"));
  CHECK(huge.state() == coherence::empty);

  vector x = counted_on_device(3, stream);
  CHECK_THROWS_AS(x.resize(machine::too_many_elements()), residua::cuda_error);
  CHECK(x.to_vector() == floats{1, 2, 3});

  struct exhausted : machine::memory {
    static void* allocate(std::size_t /*bytes*/, cuda::stream_ref on) {
      return machine::memory::allocate(machine::too_many_elements() * sizeof(float), on);
    }
  };
  residua::dual_vector<float, exhausted> y{1, 2, 3};
  CHECK_THROWS_AS(y.overwrite(stream), residua::cuda_error);
  CHECK(y.state() == coherence::host);
  CHECK(y.to_vector() == floats{1, 2, 3});
}

TEST_CASE("A vector is read, copied and freed on a device that has no room for a stream") {
  struct full : machine::memory {
    static cudaStream_t create_stream() {
      throw residua::cuda_error(cudaErrorMemoryAllocation, "creating a stream");
    }
  };
  const machine::device device;
  const machine::stream busy;
  residua::dual_vector<float, full> x(3);
  machine::stall(busy);
  machine::count_from(1, x.overwrite(busy).span(), busy);
  CHECK(residua::dual_vector<float, full>(x).to_vector() == floats{1, 2, 3});
  CHECK(x.to_vector() == floats{1, 2, 3});
}

TEST_CASE("With another device current, the host is served and a stream is refused") {
  const machine::device device;
  if (machine::device_count() < 2) SKIP("needs two CUDA devices");
  const vector x = counted_on_device(3, machine::stream());
  machine::memory::select_device(1);
  CHECK_REFUSED(x.read(machine::stream()), "lives on device 0, but device 1 is current");
  CHECK(vector(x).to_vector() == floats{1, 2, 3});
  CHECK(machine::memory::current_device() == 1);
  machine::memory::select_device(0);
}

TEST_CASE("Threads read one vector at once, and download it once") {
  const machine::device device;
  const machine::stream stream;
  machine::stall(stream);
  const vector x = counted_on_device(3, stream);
  std::array<floats, 4> seen;
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (floats& own : seen) threads.emplace_back([&x, &own] { own = x.to_vector(); });
  }
  for (const floats& own : seen) CHECK(own == floats{1, 2, 3});
  CHECK(x.transfers().downloads == 1);
}

#ifdef RESIDUA_SIMULATED_DEVICE
TEST_CASE("Host-only use makes no call to the device") {
  const std::size_t calls = simulated::runtime::get().calls;
  {
    vector x({1, 2, 3}, {.pinned = true, .checked = true});
    x.modify(host)[0] = 9;
    x.prefetch(host);
    x.resize(4);
    CHECK(x.validate().ok());
    CHECK(vector(x).to_vector() == floats{9, 2, 3, 0});
  }
  CHECK(simulated::runtime::get().calls == calls);
}
#endif
