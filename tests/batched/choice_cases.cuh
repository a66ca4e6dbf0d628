// The choice of kernels, on made-up devices.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstddef>
#include <cstdint>

#include "batched/batch_fixture.cuh"
#include "batched/made_up_device.cuh"

namespace batch_tests {

using Catch::Matchers::ContainsSubstring;

// What is chosen for 41 states, on a device of 40 multiprocessors.
inline batched::path path_for(batched::method method, std::uint32_t knots, std::size_t batch,
                              std::size_t shared_kib, bool clusters,
                              batched::path wanted = batched::path::automatic) {
  const auto device = made_up_device(shared_kib, 40, clusters);
  const batched::shape sizes{41, knots, batch};
  if (method == batched::method::pcg)
    return batched::detail::choose_pcg<float, 41>(sizes, wanted, device).path;
  return batched::detail::choose_cholesky<float, 41>(sizes, {.path = wanted}, device).usual.path;
}

TEST_CASE("elimination from both ends is for large batches and for factors that only it keeps on chip") {
  using batched::detail::favours_two_ended;
  const auto device = made_up_device(227, 132, false);
  CHECK_FALSE(favours_two_ended<float, 14>({14, 32, 1}, device));
  CHECK(favours_two_ended<float, 14>({14, 32, 1024}, device));
  CHECK_FALSE(favours_two_ended<float, 14>({14, 1024, 1024}, device));
  CHECK(favours_two_ended<double, 16>({16, 32, 7}, device));
  CHECK_FALSE(favours_two_ended<double, 14>({14, 64, 7}, device));
  CHECK(favours_two_ended<float, 8>({7, 15, 4096}, device));
  CHECK_FALSE(favours_two_ended<float, 8>({7, 32, 4096}, device));
  CHECK_FALSE(favours_two_ended<float, 6>({6, 15, 4096}, device));
}

TEST_CASE("Cholesky takes a cluster where that shortens the levels or keeps the factor on chip") {
  using batched::path;
  const auto choose = [](std::uint32_t knots, std::size_t batch, bool clusters = true,
                         path wanted = path::automatic) {
    return batched::detail::choose_cholesky<float, 14>({14, knots, batch}, {.path = wanted},
                                                       made_up_device(227, 132, clusters))
        .usual;
  };
  const auto blocks_in_cluster = [&](std::uint32_t knots, std::size_t batch) {
    const auto choice = choose(knots, batch);
    return choice.path == path::cluster ? choice.work.blocks_per_system : 0;
  };
  CHECK(choose(12, 1).path == path::resident);
  CHECK(blocks_in_cluster(32, 1) == 4);
  CHECK(blocks_in_cluster(32, 60) == 2);
  CHECK(choose(32, 133).path == path::resident);
  CHECK(choose(32, 1, false).path == path::resident);
  CHECK(blocks_in_cluster(512, 1) == 16);
  CHECK(blocks_in_cluster(512, 1000) == 8);
  CHECK(choose(5000, 1).path == path::grid);

  CHECK(choose(9, 1000, true, path::cluster).path == path::cluster);
  CHECK_THROWS_WITH(choose(8, 1, true, path::cluster), ContainsSubstring("up to 8 knots"));
  CHECK_THROWS_WITH(choose(32, 1, false, path::cluster), ContainsSubstring("no cluster of this device"));
  CHECK_THROWS_WITH(choose(5000, 1, true, path::cluster), ContainsSubstring("no cluster of this device"));
}

TEST_CASE("a PCG batch in waves takes the next tier if that runs twice the systems without overflow") {
  using choice = batched::detail::kernel_choice<float>;
  const batched::detail::device_traits device{
      std::size_t{227} * 1024, 100,
      [](const void*, const auto& shape) { return 100 * static_cast<int>(256 / shape.threads); }};
  const auto chosen = [&](std::size_t batch, int next_threads, std::size_t next_bytes) {
    const choice first{nullptr, batched::path::resident, 256, 4000};
    choice next{nullptr, batched::path::resident, next_threads, next_bytes + 150'000};
    next.prefetch_bytes = 150'000;
    return batched::detail::for_batch(first, next, {14, 32, batch}, device);
  };
  const choice paired = chosen(101, 128, 20'000);
  CHECK(paired.threads == 128);
  CHECK(paired.shared_bytes == 20'000);
  CHECK(paired.prefetch_bytes == 0);
  CHECK(chosen(100, 128, 20'000).threads == 256);
  CHECK(chosen(101, 160, 20'000).threads == 256);
  CHECK(chosen(101, 128, 65'000).threads == 256);
}

TEST_CASE("the path follows the size, the batch and the device") {
  using enum batched::method;
  using path = batched::path;
  CHECK(path_for(pcg, 1, 1, 64, false) == path::resident);
  CHECK(path_for(pcg, 6, 40, 227, true) == path::resident);
  CHECK(path_for(pcg, 6, 1, 227, true) == path::cluster);
  CHECK(path_for(pcg, 6, 1, 64, false) == path::streamed);
  CHECK(path_for(pcg, 32, 1, 227, true) == path::cluster);
  CHECK(path_for(pcg, 32, 1, 227, false) == path::grid);
  CHECK(path_for(pcg, 1000, 1, 227, true) == path::grid);
  CHECK(path_for(pcg, 100, 40, 227, false) == path::streamed);
  CHECK(path_for(pcg, 100, 40, 64, false) == path::spilled);

  CHECK(path_for(cholesky, 8, 1, 227, true) == path::grid);
  CHECK(path_for(cholesky, 8, 40, 227, true) == path::resident);
  CHECK(path_for(cholesky, 8, 40, 64, false) == path::spilled);

  CHECK_THROWS_WITH(path_for(pcg, 100, 1, 64, false, path::streamed),
                    ContainsSubstring("need 82624 bytes of shared memory and the device has 65536"));
  CHECK_THROWS_WITH(path_for(pcg, 100, 1, 64, false, path::resident), ContainsSubstring("4034400 bytes"));
  CHECK_THROWS_WITH(path_for(pcg, 32, 1, 227, false, path::cluster),
                    ContainsSubstring("the cluster path was asked for"));
  CHECK_THROWS_WITH(path_for(pcg, 1, 1, 227, true, path::cluster), ContainsSubstring("one knot"));
  CHECK_THROWS_WITH(path_for(pcg, 32, 41, 227, false, path::grid),
                    ContainsSubstring("40 cooperating blocks"));
  CHECK_THROWS_WITH(path_for(cholesky, 8, 1, 64, false, path::resident),
                    ContainsSubstring("the device has 65536"));
  CHECK_THROWS_WITH(path_for(cholesky, 8, 1, 64, false, path::streamed),
                    ContainsSubstring("only method::pcg"));
  CHECK_THROWS_WITH(path_for(cholesky, 32, 1, 227, true, path::cluster),
                    ContainsSubstring("at most 16 states"));
  CHECK_THROWS_WITH(path_for(pcg, 8, 1, 64, false, path::two_ended),
                    ContainsSubstring("only method::cholesky"));
  CHECK_THROWS_WITH(path_for(cholesky, 8, 1, 227, false, path::two_ended),
                    ContainsSubstring("at most 16 states"));
}

TEST_CASE("tiles in double take over from the lanes where they spare refinement, and only such calls") {
  using batched::path;
  const auto choose = [](batched::shape sizes, batched::options choices = {}, bool has_slow_double = false) {
    return batched::detail::choose_cholesky<float, 14>(sizes, choices,
                                                       made_up_device(227, 132, true, has_slow_double));
  };
  const auto lone = choose({14, 32});
  CHECK(lone.usual.work.tiles.chains.count == 15);
  CHECK(lone.usual.work.tiles.factor_element_bytes == 8);
  CHECK((lone.unrefined && lone.unrefined->path == path::cluster));
  CHECK(choose({14, 128, 1024}).usual.path == path::spilled);
  CHECK(choose({14, 32, 1024}).usual.path == path::two_ended);
  CHECK_FALSE(choose({14, 32}, {.keep_factors = true}).unrefined.has_value());
  CHECK(choose({14, 32}, {}, true).usual.path == path::cluster);
}

TEST_CASE("chains of tiles all run at once, have two knots each, and fit the device") {
  const auto device = made_up_device(GENERATE(64U, 99U, 227U), 40, false, GENERATE(false, true));
  for (const std::uint32_t knots : {1U, 3U, 4U, 5U, 33U, 1000U}) {
    for (const std::size_t batch : {1U, 7U, 21U, 41U, 5000U}) {
      CAPTURE(knots, batch);
      const auto choice = batched::detail::choose_cholesky<float, 41>({41, knots, batch}, {}, device).usual;
      const auto chains = static_cast<std::size_t>(choice.work.blocks_per_system);
      CHECK(choice.shared_bytes <= device.shared_limit);
      CHECK((chains == 1 || (chains * batch <= 40 && 2 * chains <= knots)));
    }
  }
}

TEST_CASE("padded knots take fewer chains, to keep the workspace within twice S, unless that is far slower") {
  const auto device = made_up_device(227, 132, false, false);
  const auto choose = [&](batched::shape sizes, bool keeps_factors = false) {
    return batched::detail::tile_planner<float, 16>(sizes, keeps_factors, device)
        .choose(batched::path::automatic);
  };
  for (const std::uint32_t knots : {8U, 24U, 32U, 33U, 127U, 1024U}) {
    CAPTURE(knots);
    const batched::shape sizes{9, knots};
    const auto choice = choose(sizes);
    CHECK(choice.work.blocks_per_system > 1);
    CHECK((choice.vector_elements + choice.factor_elements + choice.message_elements) * sizeof(float) <=
          2 * sizes.matrix_elements() * sizeof(double));
  }
  CHECK(choose({9, 32}).work.blocks_per_system == 11);
  CHECK(choose({9, 32}, true).work.blocks_per_system == 15);
  const batched::detail::tile_planner<float, 16> four_knots({9, 4}, false, device);
  CHECK(four_knots.choose(batched::path::grid).work.blocks_per_system == 2);
  CHECK(choose({9, 100'000}).work.blocks_per_system > 100);
}

TEST_CASE("narrow knots stay on chip in a cluster where their padded factor would be over twice S") {
  const auto takes_cluster = [](std::uint32_t states) {
    return batched::detail::favours_cluster<float, 4>({{}, 100}, {states, 1024, 4096},
                                                      made_up_device(227, 132, true));
  };
  CHECK(takes_cluster(2));
  CHECK(takes_cluster(3));
  CHECK_FALSE(takes_cluster(4));
}

}  // namespace batch_tests
