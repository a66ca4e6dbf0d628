// The graph of a matrix's nodes, and which of its links are strong.
//
// The strength of a link is s = |A_ij| / sqrt(|A_ii| |A_jj|), where |.| sums the magnitudes in a block once
// the diagonal is scaled to 1. No rescaling of the unknowns changes it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/sparse/detail/multigrid/collect.hpp>
#include <residua/sparse/detail/multigrid/smoother.hpp>

namespace residua::detail::amg {

enum class link : std::uint8_t {
  none,    ///< From a node to itself, or with an isolated node.
  weak,    ///< It is left out of the prolongator.
  pulls,   ///< Weak for the other node, but not for this one, as at the soft side of a jump.
  strong,  ///< For both, which may then share an aggregate.
};

template <class Index>
struct graph_view : pattern_view<Index> {
  float* strengths;
  link* links;
};

template <class Index>
struct node_graph {
  pattern<Index> nodes;
  buffer<float> strengths;
  buffer<link> links;

  [[nodiscard]] graph_view<Index> view() const { return {nodes.view(), strengths.data(), links.data()}; }
};

/// The source of the graph's pattern.
template <class Index>
struct node_columns {
  pattern_view<Index> A;
  Index block;

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t first(std::size_t node) const {
    return A.begin(node * static_cast<std::size_t>(block));
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t most(std::size_t node) const {
    return first(node + 1) - first(node);
  }
  RESIDUA_HOST_DEVICE void visit(std::size_t node, index_set<Index>& emit) const {
    for (std::size_t k = first(node); k < first(node + 1); ++k)
      emit(static_cast<std::size_t>(A.indices[k] / block));
  }
};

struct node_facts {
  double height;    ///< The norm of the near-null vectors here, once the diagonal is scaled to 1.
  float scale;      ///< |A_ii|^(-1/2)
  float opposed;    ///< In a scalar problem, the strongest link that has the diagonal's sign.
  float threshold;  ///< Negative for an isolated node.
};

template <class T, class Index>
struct measure_node {
  matrix_view<const T, Index> A;
  std::size_t rows;
  Index block;
  const real_t<T>* masses;
  const real_t<T>* scales;
  const T* B;
  std::size_t vectors;
  graph_view<Index> graph;
  node_facts* facts;

  RESIDUA_HOST_DEVICE void operator()(std::size_t node) const {
    for (std::size_t k = graph.begin(node); k < graph.end(node); ++k) graph.strengths[k] = 0;
    double squares = 0;
    float opposed = 0;
    const auto size = static_cast<std::size_t>(block);
    for (std::size_t i = node * size; i < (node + 1) * size; ++i) {
      if (scales[i] == 0) continue;
      for (std::size_t k = A.begin(i); k < A.end(i); ++k) {
        const std::size_t j = A.column(k);
        const T entry = load_one(A.values + k) * scales[i] * scales[j];
        const auto strength = static_cast<float>(magnitude(entry));
        graph.strengths[graph.place(node, static_cast<std::size_t>(A.indices[k] / block))] += strength;
        if (size * vectors == 1 && j != i && opposes(i, j, entry)) opposed = max_of(opposed, strength);
      }
      for (std::size_t c = 0; c < vectors; ++c)
        squares += squared_magnitude(convert<wide_t<T>>(B[c * rows + i]) / double{scales[i]});
    }
    const std::size_t own = graph.place(node, node);
    const float diagonal = own < graph.end(node) && graph.column(own) == node ? graph.strengths[own] : 0;
    facts[node] = {std::sqrt(squares), diagonal > 0 ? 1 / std::sqrt(diagonal) : 0, opposed, 0};
  }

  /// Whether the entry has the sign of the diagonal, as the near-null vector sees it.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool opposes(std::size_t i, std::size_t j, T entry) const {
    return real_product(B[i] / scales[i], product(entry, B[j] / scales[j])) *
               std::copysign(real_t<T>{1}, masses[i]) >
           0;
  }
};

/// A node is isolated if its diagonal dominates so far that smoothing solves for it. For any other, a link no
/// stronger than an opposed one may only cancel that, as across stretched bilinear elements, and is weak. But
/// the threshold stays below the strongest link, or a wide stencil would have only weak ones.
template <class Index>
struct set_threshold {
  graph_view<Index> graph;
  float threshold;
  node_facts* facts;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    float strongest = 0;
    double pull = 0;
    for (std::size_t k = graph.begin(i); k < graph.end(i); ++k) {
      const std::size_t j = graph.column(k);
      const float strength = graph.strengths[k] *= j == i ? 0 : facts[i].scale * facts[j].scale;
      strongest = max_of(strongest, strength);
      pull += strength * facts[j].height;
    }
    const float wanted = max_of(threshold, 1.01F * facts[i].opposed);
    facts[i].threshold = pull > 0.1 * facts[i].height ? min_of(wanted, 0.6F * strongest) : -1;
  }
};

template <class Index>
struct classify_links {
  graph_view<Index> graph;
  const node_facts* facts;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    for (std::size_t k = graph.begin(i); k < graph.end(i); ++k) {
      const node_facts other = facts[graph.column(k)];
      const float strength = graph.strengths[k];
      if (strength == 0 || facts[i].threshold < 0 || other.threshold < 0) {
        graph.links[k] = link::none;
      } else if (strength >= max_of(facts[i].threshold, other.threshold)) {
        graph.links[k] = link::strong;
      } else {
        graph.links[k] =
            strength * other.height > 2 * facts[i].threshold * facts[i].height ? link::pulls : link::weak;
      }
    }
  }
};

template <class T, class Index, class Side>
node_graph<Index> find_links(matrix_view<const T, Index> A, std::size_t rows, std::size_t block,
                             const real_t<T>* masses, const real_t<T>* scales, const buffer<T>& B,
                             double threshold, std::size_t room, const Side& side) {
  const std::size_t nodes = rows / block;
  const auto size = static_cast<Index>(block);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it has no limit to pass.
  const pattern<Index> linked = *collect<Index>(nodes, nodes, node_columns<Index>{A, size}, {room}, side);
  node_graph<Index> graph{linked, {linked.entries(), side}, {linked.entries(), side}};
  const buffer<node_facts> facts(nodes, side);
  for_each_index(side, nodes,
                 measure_node<T, Index>{A, rows, size, masses, scales, B.data(), B.size() / rows,
                                        graph.view(), facts.data()});
  for_each_index(side, nodes,
                 set_threshold<Index>{graph.view(), static_cast<float>(threshold), facts.data()});
  for_each_index(side, nodes, classify_links<Index>{graph.view(), facts.data()});
  return graph;
}

}  // namespace residua::detail::amg
