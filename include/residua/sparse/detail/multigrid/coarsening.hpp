// The set-up: adds levels until one is small enough to invert, or until another would not pay.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <residua/sparse/detail/multigrid/checks.hpp>
#include <residua/sparse/detail/multigrid/level.hpp>
#include <residua/sparse/detail/multigrid/summary.hpp>

namespace residua::detail::amg {

template <class T, class Index, class Side>
class coarsening {
 public:
  std::vector<level<T, Index>> levels;
  ending end = ending::inverted;

  /// There must be a row.
  coarsening(matrix_view<const T, Index> A, std::size_t rows, std::size_t entries, std::size_t block,
             double threshold, cuda::std::span<const T> near_null, const call_side<Side>& side)
      : side_(side),
        A_(A),
        block_(block),
        threshold_(threshold),
        masses_(rows, side),
        B_(uploaded(near_null, side)),
        room_(std::clamp<std::size_t>(2 * entries, 1 << 12, 1 << 28)) {
    check_near_null(B_, rows, side);
    normalise_vectors(B_, rows, side);
    levels.push_back({rows, entries, {rows, side}});
    while (coarsen()) {
    }
  }

 private:
  using real = real_t<T>;
  static constexpr std::size_t entry_bytes = sizeof(T) + sizeof(Index);

  /// The patterns of a transfer, with an entry for each block.
  struct patterns {
    pattern<Index> P, R, AP, coarse;
  };

  /// Completes the last level, and says whether another now follows it.
  bool coarsen() {
    level<T, Index>& fine = levels.back();
    const bool finest = levels.size() == 1;
    buffer<real> scales(2 * fine.rows, side_);
    fine.weigh(A_, finest, masses_.data(), scales.data(), side_);
    if (finest) check_diagonal(masses_, side_);
    if (fine.rows <= largest_dense() / fine.rows) return invert(fine);
    if (first_non_finite(fine.weights, side_) < fine.rows) return stop(ending::non_finite);
    fine.radius = estimate_radius(A_, fine.rows, fine.weights.data(), side_);

    if (B_.size() == 0) B_ = constant_vectors(A_, fine.rows, block_, scales.data(), side_);
    if (finest) keep_norms_in_range(B_, masses_, side_);
    if (finest) relax_vectors(A_, fine.rows, fine.weights.data(), B_, side_);
    node_graph<Index> graph =
        find_links(A_, fine.rows, block_, masses_.data(), scales.data(), B_, threshold_, room_, side_);
    scales = {};
    const aggregation<Index> groups = aggregate(graph, side_);
    if (groups.count == 0) return stop(ending::dominant);
    if (4 * groups.count * vectors() > 3 * fine.rows) return stop(ending::no_smaller);

    // Where a smoothed prolongator makes the coarse matrix too dense, the tentative one may still do.
    std::optional<patterns> found = find_patterns(graph, groups, true);
    const bool smoothed = found.has_value();
    if (!smoothed) found = find_patterns(graph, groups, false);
    if (!found) return stop(ending::too_dense);
    graph = {};
    add_level(std::move(*found), groups, smoothed);
    return true;
  }

  bool stop(ending why) {
    end = why;
    return false;
  }

  [[nodiscard]] std::size_t vectors() const { return B_.size() / levels.back().rows; }

  /// The dense factors must stay small beside the finest matrix, and quick for one block of threads.
  [[nodiscard]] std::size_t largest_dense() const {
    return std::clamp<std::size_t>(levels.front().entries / 16, 48 * 48, 128 * 128);
  }

  bool invert(level<T, Index>& last) {
    const std::vector<Index> offsets{0, 1};
    const pattern<Index> one{1, 1, uploaded(offsets, side_), filled(1, Index{}, side_)};
    const pattern<Index> dense = expanded(one, last.rows, last.rows, side_);
    const auto& inverse = last.inverse.emplace(inverse_factors<T, Index>{{dense, side_}, {dense, side_}});
    const buffer<T> scratch(dense.entries(), side_);
    inverse.factor(A_, levels.size() == 1, masses_.data(), scratch.data(), side_);
    return stop(ending::inverted);
  }

  /// Nothing, if the level would pass the cap on complexity or that on memory. A product that fills in is
  /// given up long before it is complete.
  [[nodiscard]] std::optional<patterns> find_patterns(const node_graph<Index>& graph,
                                                      const aggregation<Index>& groups, bool smoothed) const {
    const std::size_t k = vectors();
    const std::size_t rows = levels.back().rows;
    const std::size_t coarse_rows = groups.count * k;
    const auto limits = [&](std::size_t entries, std::size_t in_block) {
      return collect_limits{room_,
                            std::min<std::size_t>(entries, std::numeric_limits<Index>::max()) / in_block};
    };
    const std::size_t bytes = spare_bytes();

    const std::size_t hub = std::max<std::size_t>(32, 4 * graph.nodes.entries() / graph.nodes.rows);
    const auto P =
        collect<Index>(graph.nodes.rows, groups.count,
                       reached_aggregates<Index>{graph.view(), groups.of_node.data(), smoothed ? hub : 0},
                       limits(bytes / entry_bytes / 2, block_ * k), side_);
    if (!P) return std::nullopt;
    const std::size_t in_P = P->entries() * block_ * k;
    const std::size_t workspace = workspace_size(levels);
    const auto AP = product_pattern(
        graph.nodes, *P, limits((bytes + workspace * sizeof(T)) / entry_bytes - 2 * in_P, block_ * k), side_);
    if (!AP) return std::nullopt;
    const std::size_t in_AP = AP->entries() * block_ * k;
    const pattern<Index> R = transposed(*P, side_);
    // A smoothed level leaves a fifth of the entries for those below it.
    const auto coarse =
        product_pattern(R, *AP, limits(spare_entries() * (smoothed ? 4 : 5) / 5, k * k), side_);
    if (!coarse) return std::nullopt;

    // What `level::bytes` and `workspace_size` would gain.
    const std::size_t added = (2 * in_P + coarse->entries() * k * k) * entry_bytes +
                              (in_AP + 3 * rows + 2 * coarse_rows + 4) * sizeof(Index) +
                              (k * (rows + coarse_rows) + 4 * coarse_rows) * sizeof(T);
    const std::size_t wider = (std::max(in_AP, workspace) - workspace) * sizeof(T);
    if (wider + added > bytes) return std::nullopt;
    // A smoothed level leaves room for unsmoothed ones below it, on the guess that they shrink as it does.
    const std::size_t below = added * 4 / 5 / (rows - coarse_rows) * coarse_rows;
    if (smoothed && wider + added + below > bytes) return std::nullopt;
    return patterns{*P, R, *AP, *coarse};
  }

  [[nodiscard]] std::size_t spare_entries() const {
    std::size_t spare = max_complexity * levels.front().entries;
    for (const level<T, Index>& each : levels) spare -= each.entries;
    return spare;
  }

  /// What the cap leaves, once the dense factors and the plans of the products have their share.
  [[nodiscard]] std::size_t spare_bytes() const {
    const level<T, Index>& finest = levels.front();
    const std::size_t cap =
        std::max(max_memory * (finest.entries * entry_bytes + finest.rows * sizeof(Index)), least_memory_cap);
    std::size_t used = cap / 64 + workspace_size(levels) * sizeof(T) + 2 * largest_dense() * entry_bytes;
    for (const level<T, Index>& each : levels) used += each.bytes();
    return cap - std::min(cap, used);
  }

  void add_level(patterns found, const aggregation<Index>& groups, bool smoothed) {
    level<T, Index>& fine = levels.back();
    const std::size_t k = vectors();
    const std::size_t rows = groups.count * k;
    const transfer<T, Index>& to =
        fine.down.emplace(transfer<T, Index>{block_,
                                             groups.of_node,
                                             B_,
                                             {rows * k, side_},
                                             smoothed,
                                             {expanded(found.P, block_, k, side_), side_},
                                             {expanded(found.R, k, block_, side_), side_},
                                             expanded(found.AP, block_, k, side_),
                                             {expanded(found.coarse, k, k, side_), side_},
                                             {rows, side_}});
    found = {};
    for_each_index(side_, groups.count,
                   factor_aggregate<T, Index>{to.tentative(), to.R.shape.view(), masses_.data()});
    fine.project(to, A_, masses_.data(), buffer<T>(to.AP.entries(), side_).data(), side_);

    A_ = to.coarse.view();
    block_ = k;
    threshold_ /= 2;
    masses_ = to.coarse_masses;
    B_ = uploaded(to.C.span(), side_);
    levels.push_back({rows, to.coarse.shape.entries(), {rows, side_}});
  }

  // All but the side and the room belong to the last level.
  const call_side<Side>& side_;
  matrix_view<const T, Index> A_;
  std::size_t block_;
  double threshold_;
  buffer<real> masses_;
  buffer<T> B_;
  std::size_t room_;  // See collect.hpp. A batch's offsets must fit an Index.
};

}  // namespace residua::detail::amg
