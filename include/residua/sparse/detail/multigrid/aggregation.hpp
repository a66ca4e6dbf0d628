// Groups nodes into aggregates, each around a root. The roots are a distance-2 maximal independent set
// (MIS-2) of the strong links, found in parallel from hashed priorities as in Luby's algorithm. No pass reads
// what another thread of it writes, so the result depends on the graph alone.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/sparse/detail/multigrid/strength.hpp>

namespace residua::detail::amg {

template <class Index>
inline constexpr auto no_aggregate = static_cast<Index>(-1);

/// A node's key is one of these, or else its priority while it is undecided.
inline constexpr std::uint64_t ruled_out = 0;
inline constexpr std::uint64_t is_root = ~std::uint64_t{0};

template <class Index>
struct independent_set {
  graph_view<Index> graph;
  Index* roots;  ///< Of each node's aggregate. A node with none is free.
  std::uint64_t* keys;
  std::uint64_t* nearby;  ///< The highest key within one link.

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_free(std::size_t i) const {
    return roots[i] == no_aggregate<Index>;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::uint64_t highest(std::size_t i, const std::uint64_t* values) const {
    std::uint64_t found = values[i];
    for (std::size_t k = graph.begin(i); k < graph.end(i); ++k)
      found = max_of(found, graph.links[k] == link::strong ? values[graph.column(k)] : 0);
    return found;
  }
};

template <class Index>
struct assign_priority {
  independent_set<Index> mis;
  std::size_t least_neighbours;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    std::size_t neighbours = 0;
    for (std::size_t k = mis.graph.begin(i); mis.is_free(i) && k < mis.graph.end(i); ++k)
      neighbours += mis.graph.links[k] == link::strong && mis.is_free(mis.graph.column(k)) ? 1 : 0;
    mis.keys[i] = neighbours >= least_neighbours ? scrambled(i) + 1 : ruled_out;
    mis.nearby[i] = ruled_out;
  }
};

template <class Index>
struct find_nearby_key {
  independent_set<Index> mis;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    if (mis.is_free(i) && mis.nearby[i] != is_root) mis.nearby[i] = mis.highest(i, mis.keys);
  }
};

/// Many threads store the same value.
template <class Index>
RESIDUA_HOST_DEVICE void publish(Index& place, Index value) {
#ifdef __CUDA_ARCH__
  place = value;
#else
  const std::atomic_ref shared(place);
  if (shared.load(std::memory_order_relaxed) != value) shared.store(value, std::memory_order_relaxed);
#endif
}

/// The undecided node of highest priority always decides, so the rounds end.
template <class Index>
struct select_root {
  independent_set<Index> mis;
  Index round;
  Index* last_undecided_round;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    if (mis.keys[i] == ruled_out || mis.keys[i] == is_root) return;
    const std::uint64_t rival = mis.highest(i, mis.nearby);
    if (rival == mis.keys[i]) {
      mis.keys[i] = is_root;
    } else if (rival == is_root) {
      mis.keys[i] = ruled_out;
    } else {
      publish(*last_undecided_round, round);
    }
  }
};

template <class Index>
struct gather_at_root {
  independent_set<Index> mis;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    if (mis.keys[i] == is_root) mis.roots[i] = static_cast<Index>(i);
    for (std::size_t k = mis.graph.begin(i); mis.is_free(i) && k < mis.graph.end(i); ++k) {
      if (mis.graph.links[k] == link::strong && mis.keys[mis.graph.column(k)] == is_root)
        mis.roots[i] = mis.graph.indices[k];
    }
  }
};

/// A free node joins the aggregate to which its links are strongest in sum.
template <class Index>
struct join_neighbour {
  graph_view<Index> graph;
  link least;
  const Index* before;
  Index* after;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    after[i] = before[i];
    if (before[i] != no_aggregate<Index>) return;
    constexpr std::size_t window = 64;  // Bounds the work for a long row.
    float best = 0;
    for (std::size_t k = graph.begin(i); k < graph.end(i); ++k) {
      const Index root = before[graph.column(k)];
      if (graph.links[k] < least || root == no_aggregate<Index>) continue;
      float sum = 0;
      for (std::size_t q = k; q < min_of(graph.end(i), k + window); ++q)
        sum += before[graph.column(q)] == root ? graph.strengths[q] : 0;
      if (sum > best) {
        best = sum;
        after[i] = root;
      }
    }
  }
};

/// A node that is still free, but not isolated, is an aggregate by itself.
template <class Index>
struct mark_root {
  graph_view<Index> graph;
  Index* roots;
  Index* marks;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    for (std::size_t k = graph.begin(i); roots[i] == no_aggregate<Index> && k < graph.end(i); ++k) {
      if (graph.links[k] != link::none) roots[i] = static_cast<Index>(i);
    }
    marks[i] = roots[i] == static_cast<Index>(i) ? 1 : 0;
  }
};

template <class Index>
struct number_aggregate {
  const Index* numbers;
  Index* roots;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    if (roots[i] != no_aggregate<Index>) roots[i] = numbers[roots[i]];
  }
};

template <class Index>
struct aggregation {
  std::size_t count = 0;
  buffer<Index> of_node;  ///< `no_aggregate` for an isolated node.
};

template <class Index, class Side>
aggregation<Index> aggregate(const node_graph<Index>& linked, const Side& side) {
  const std::size_t nodes = linked.nodes.rows;
  const graph_view<Index> graph = linked.view();
  const buffer<Index> roots = filled(nodes, no_aggregate<Index>, side);
  {
    const buffer<std::uint64_t> keys(2 * nodes, side);
    const independent_set<Index> mis{graph, roots.data(), keys.data(), keys.data() + nodes};
    const buffer<Index> last_undecided_round = filled(1, Index{}, side);
    Index round = 0;
    // Random roots leave gaps. A second set fills the larger ones, which would make ragged aggregates.
    for (const std::size_t least_neighbours : {1U, 5U}) {
      for_each_index(side, nodes, assign_priority<Index>{mis, least_neighbours});
      do {
        for_each_index(side, nodes, find_nearby_key<Index>{mis});
        for_each_index(side, nodes, select_root<Index>{mis, ++round, last_undecided_round.data()});
      } while (fetch(last_undecided_round.data(), side) == round);
      for_each_index(side, nodes, gather_at_root<Index>{mis});
    }
  }
  const buffer<Index> spare(nodes + 1, side);
  for_each_index(side, nodes, join_neighbour<Index>{graph, link::strong, roots.data(), spare.data()});
  for_each_index(side, nodes, join_neighbour<Index>{graph, link::weak, spare.data(), roots.data()});
  for_each_index(side, nodes, mark_root<Index>{graph, roots.data(), spare.data()});
  const auto count = static_cast<std::size_t>(scan(spare.data(), nodes, side));
  for_each_index(side, nodes, number_aggregate<Index>{spare.data(), roots.data()});
  return {count, roots};
}

}  // namespace residua::detail::amg
