// The measured constants of the choice of kernels, in one table for each architecture. Only an H100's have
// been measured, and every device gets those.
#pragma once

#include <cstddef>

namespace residua::batched::detail {

struct tuning {
  struct of_pcg {
    std::size_t much_overflow;  // Past this much shared memory on a multiprocessor, tiles are slow to read.
    int many_threads;           // A block of more is slow to sum.
    std::size_t worth_a_grid;   // One block streams these bytes while a grid is at an iteration's barriers.
  } pcg;

  struct of_lanes {
    int knots_worth_a_grid;          // Fewer do not repay its barriers.
    std::size_t worth_the_messages;  // Bytes of S that the other blocks of a cluster must take over.
    int chunk_warps;                 // They take the first level of a grid's chunk in one pass.
  } lanes;

  // The time of a step, in units of one in a chain with no left neighbour.
  struct of_tiles {
    double left_neighbour;  // Is added for each tile across a knot.
    double separator;       // With its messages, in place of 1.
    double crowding;  // A share, for each tile across a knot and each other block on the multiprocessor.
    double front_off_chip;  // A factor.
    double lean_slowdown;   // The factor in time that a lean workspace may cost.
    int max_blocks;         // On a multiprocessor.
    int narrow_tiles;       // Up to this many across a knot, more than eight warps gain nothing.
    int min_chain_systems;  // Times the multiprocessors: a batch for which chains beat waves of clusters.
    int long_knots;         // From here on they do so for any batch.
    int few_systems;        // Over the multiprocessors: a batch for which one wide pass beats refinement.
  } tiles;
};

inline constexpr tuning h100_tuning{
    .pcg = {.much_overflow = 100'000, .many_threads = 512, .worth_a_grid = 500'000},
    .lanes = {.knots_worth_a_grid = 40, .worth_the_messages = 25'000, .chunk_warps = 12},
    .tiles = {.left_neighbour = 0.08,
              .separator = 1.5,
              .crowding = 0.02,
              .front_off_chip = 1.5,
              .lean_slowdown = 1.75,
              .max_blocks = 8,
              .narrow_tiles = 5,
              .min_chain_systems = 2,
              .long_knots = 256,
              .few_systems = 8}};

}  // namespace residua::batched::detail
