// One rank's part of the system, and the vectors that pass between it and rank 0.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <residua/distributed.hpp>
#include <residua/io.hpp>

#include "solve_sparse/problem.hpp"
#include "solve_sparse/reading.hpp"
#include "solve_sparse/residual.hpp"

namespace solve_sparse {

// `system` numbers the rank's own unknowns first, and then its ghosts. So its diagonal is where a square
// matrix has it, and what inspects a whole system inspects this one too.
template <class Wide>
struct part {
  residua::communicator ranks;
  problem<Wide> system;
  std::vector<std::int32_t> file_columns;  // Of each entry.
  std::vector<std::size_t> ghosts;         // Ascending.
  std::size_t order;

  // The rows as a `distributed_csr` takes them, with these values.
  template <class Use, class T>
  [[nodiscard]] auto with_rows(const residua::dual_vector<T>& values, const Use& use) const {
    const auto offsets = system.A.offsets().read(residua::host);
    const auto held = values.read(residua::host);
    return use(residua::csr_view<T>{
        system.A.rows(), order, offsets.span(), {file_columns.data(), file_columns.size()}, held.span()});
  }

  // Collective.
  [[nodiscard]] support::residual_norms measure(std::span<const Wide> b, std::span<const Wide> own_x,
                                                const projector<Wide>& range) const {
    std::vector<Wide> x(own_x.begin(), own_x.end());
    const std::vector<Wide> others = fetch(ranks, x, ghosts);
    x.insert(x.end(), others.begin(), others.end());
    support::residual_norms all;
    for (const auto& [plain, scaled] : all_gather(ranks, measure_residual<Wide>(system, b, x, range))) {
      all.plain.include(plain, 1);
      all.scaled.include(scaled, 1);
    }
    return all;
  }
};

// Every rank reads the whole file, and keeps its rows. No node of `block_size` unknowns is cut in two.
template <class Wide>
part<Wide> read_part(const residua::communicator& ranks, residua::io::matrix_market_reader& file,
                     const options& chosen) {
  const std::size_t order = file.header().rows;
  const residua::index_range own = ranks.share_of(order, chosen.block_size.value_or(1));
  const residua::csr_matrix<Wide> rows = file.read_rows<Wide>(own.first, own.count, A_limits);

  std::vector<std::int32_t> file_columns = rows.indices().to_vector();
  std::vector<std::size_t> ghosts;
  for (const std::int32_t j : file_columns) {
    if (!own.contains(static_cast<std::size_t>(j))) ghosts.push_back(static_cast<std::size_t>(j));
  }
  std::ranges::sort(ghosts);
  ghosts.erase(std::ranges::unique(ghosts).begin(), ghosts.end());

  residua::dual_vector<std::int32_t> renumbered(file_columns.size());
  std::ranges::transform(file_columns, renumbered.overwrite(residua::host).begin(), [&](std::int32_t column) {
    const auto j = static_cast<std::size_t>(column);
    if (own.contains(j)) return static_cast<std::int32_t>(j - own.first);
    return static_cast<std::int32_t>(own.count) +
           static_cast<std::int32_t>(std::ranges::lower_bound(ghosts, j) - ghosts.begin());
  });
  problem<Wide> system{
      chosen.A_path,
      {own.count, own.count + ghosts.size(), rows.offsets(), std::move(renumbered), rows.values()}};
  system.in_file = [own, ghosts](std::size_t j) {
    return j < own.count ? own.first + j : ghosts[j - own.count];
  };
  system.from_all = [ranks](Wide value) { return all_gather(ranks, value); };
  return {ranks, std::move(system), std::move(file_columns), std::move(ghosts), order};
}

// Collective. This rank's `rows` of the vectors that rank 0 has.
template <class Wide>
columns<Wide> deal_out(const residua::communicator& ranks, const columns<Wide>& whole, std::size_t rows) {
  columns<Wide> own{whole.name, all_gather(ranks, whole.count).front()};
  for (std::size_t j = 0; j < own.count; ++j) {
    const std::span<const Wide> column = ranks.rank() == 0 ? whole[j] : std::span<const Wide>();
    const std::vector<Wide> dealt = scatter(ranks, std::vector(column.begin(), column.end()), rows);
    own.values.insert(own.values.end(), dealt.begin(), dealt.end());
  }
  return own;
}

// Collective. On rank 0 the whole vectors, one after another.
template <class T, class Wide>
std::vector<T> collect(const residua::communicator& ranks, const columns<Wide>& own) {
  std::vector<T> whole;
  for (std::size_t j = 0; j < own.count; ++j) {
    const std::vector<T> column = gather(ranks, std::vector<T>(own[j].begin(), own[j].end()));
    whole.insert(whole.end(), column.begin(), column.end());
  }
  return whole;
}

// Collective. On rank 0, the text of the first rank that has any.
inline std::string first_text(const residua::communicator& ranks, const std::string& own) {
  const std::vector<std::size_t> lengths = all_gather(ranks, own.size());
  const auto first =
      std::ranges::find_if(lengths, [](std::size_t length) { return length > 0; }) - lengths.begin();
  const std::vector<char> text =
      gather(ranks, first == ranks.rank() ? std::vector(own.begin(), own.end()) : std::vector<char>());
  return {text.begin(), text.end()};
}

// Collective.
inline std::size_t sum_over(const residua::communicator& ranks, std::size_t own) {
  const std::vector<std::size_t> all = all_gather(ranks, own);
  return std::accumulate(all.begin(), all.end(), std::size_t{0});
}

// Collective.
inline bool on_any(const residua::communicator& ranks, bool holds) {
  return sum_over(ranks, holds ? 1 : 0) > 0;
}

}  // namespace solve_sparse
