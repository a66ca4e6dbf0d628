// Leaks, and running out of memory. The cases for the GPU need it to themselves.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cstddef>
#include <exception>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "soak/allocation_count.hpp"
#include "soak/device_memory.hpp"
#include "soak/failure_log.hpp"
#include "soak/threads.hpp"
#include "soak/watchdog.hpp"
#include "soak/workloads.cuh"
#include "support/backends.hpp"

namespace soak {

/// Every cycle has a stream and inputs of its own, and must give the bits that its kind gave alone.
class cycler {
 public:
  explicit cycler(backend side) : side_(side), kinds_(workload_kinds(side, false)) {
    for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
      answers_.push_back(cycle(kind));
      schedule_.insert(schedule_.end(), kinds_[kind].frequency, kind);
    }
  }

  void run_on_two_threads(std::size_t cycles) {
    constexpr std::size_t stride = 37;  // A prime, so that the threads meet in different pairs of kinds.
    failure_log failures;
    share_out(cycles, 2, [&](std::size_t number) {
      const std::size_t kind = schedule_[number * stride % schedule_.size()];
      const std::string name = "cycle " + std::to_string(number) + " (" + kinds_[kind].name + ")";
      const watchdog watch(name);
      try {
        if (cycle(kind) != answers_[kind]) failures.add(name + " gave another answer");
      } catch (const std::exception& error) {
        failures.add(name + " threw: " + error.what());
      }
    });
    failures.check_empty();
  }

 private:
  [[nodiscard]] floats cycle(std::size_t kind) const {
    const support::owned_stream stream = support::make_stream(side_);
    return kinds_[kind].make(stream.get())->run();
  }

  backend side_;
  std::vector<workload_kind> kinds_;
  std::vector<floats> answers_;
  std::vector<std::size_t> schedule_;
};

TEST_CASE("cycles on two threads give the same answers on the CPU") {
  cycler(backend::cpu).run_on_two_threads(200);
}

/// Whether the device has less free memory after the cycles than before them.
inline bool loses_memory(cycler& work, std::size_t count) {
  const std::size_t at_start = steady_free_bytes();
  work.run_on_two_threads(count);
  const std::size_t at_end = steady_free_bytes();
  std::cout << count << " cycles took the free bytes from " << at_start << " to " << at_end << '\n';
  return at_end < at_start;
}

/// Without a live allocation of each kind, the driver would map and unmap a page in every cycle.
struct held_pages {
  residua::detail::buffer<char> unpooled{1, residua::on_device{}};
  dual_vector<float> pooled{0.0F};

  held_pages() { pooled.prefetch(cuda::stream_ref{cudaStreamPerThread}); }
};

TEST_CASE("ten thousand cycles on two threads leak no device memory", "[.soak]") {
  REQUIRE_GPU();
  const held_pages pages;
  cycler work{backend::gpu};
  work.run_on_two_threads(300);  // The driver's caches fill.

  const allocation_count at_start = count_allocations();
  int losing_quarters = 0;
  for (int quarter = 0; quarter < 4; ++quarter) losing_quarters += loses_memory(work, 2500) ? 1 : 0;
  const long made = count_allocations().made - at_start.made;
  const long leaked = count_allocations().live - at_start.live;
  std::cout << made << " allocations, of which " << leaked << " remain\n";
  CHECK(made > 10'000);
  CHECK(leaked == 0);
  // Graphs, plans, streams and events are the driver's memory. Its caches may still grow, but not steadily.
  CHECK(losing_quarters <= 2);
}

/// The answer, or nothing if the device had too little memory.
inline std::optional<floats> run_if_it_fits(workload& work) {
  try {
    return work.run();
  } catch (const residua::cuda_error& error) {
    INFO(error.what());
    CHECK(error.code() == cudaErrorMemoryAllocation);
  } catch (const residua::error& error) {
    // cuFFT calls some of its failed allocations an internal error.
    CHECK_THAT(error.what(), Catch::Matchers::ContainsSubstring("cuFFT reports"));
  }
  return std::nullopt;
}

TEST_CASE("running out of device memory throws and leaves the inputs usable", "[.soak]") {
  const backend side = on_gpu::backend();
  const workload_kind kind = GENERATE_COPY(from_range(workload_kinds(side, true)));
  CAPTURE(kind.name);
  const watchdog watch(std::string(kind.name) + " on a full device");
  const support::owned_stream stream = support::make_stream(side);
  const long live_before = count_allocations().live;
  const floats answer = kind.make(stream.get())->run();
  {
    const std::unique_ptr<workload> work = kind.make(stream.get());
    const std::vector<floats> inputs = work->inputs();
    // Each page that is released lets the work get further, so each of its large allocations fails in turn.
    ballast filling;
    int refusals = 0;
    std::optional<floats> found;
    for (; !(found = run_if_it_fits(*work)); ++refusals) {
      CAPTURE(refusals);
      CHECK(cudaGetLastError() == cudaSuccess);
      REQUIRE((work->inputs() == inputs));
      REQUIRE(filling.release_page());
    }
    std::cout << kind.name << ": ran out of memory " << refusals << " times\n";
    CHECK(refusals > 0);
    CHECK((found == answer));
  }
  CHECK(count_allocations().live == live_before);
}

}  // namespace soak
