// One rank's rows of a Laplacian on a grid.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <residua/distributed.hpp>

namespace bench::over_ranks {

struct stencil {
  const char* name;
  std::size_t side;
  bool is_cube;  ///< With 27 points. A square has 5.

  [[nodiscard]] std::size_t order() const { return side * side * (is_cube ? side : 1); }
};

struct stencil_rows {
  std::size_t order;
  residua::index_range own;
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;

  stencil_rows(const stencil& grid, const residua::communicator& ranks)
      : order(grid.order()), own(ranks.share_of(order)) {
    const std::size_t side = grid.side;
    const double diagonal = grid.is_cube ? 26 : 4;
    for (std::size_t i = own.first; i < own.end(); ++i) {
      for (std::size_t k = 0; k < 27; ++k) {
        if (!grid.is_cube && k != 10 && k != 12 && k != 13 && k != 14 && k != 16) continue;
        // Below 0 they wrap to huge values.
        const std::size_t x = i % side + k % 3 - 1;
        const std::size_t y = i / side % side + k / 3 % 3 - 1;
        const std::size_t z = i / side / side + k / 9 - 1;
        if (x >= side || y >= side || z >= side) continue;
        indices.push_back(static_cast<std::int32_t>(x + side * (y + side * z)));
        values.push_back(k == 13 ? diagonal : -1);
      }
      offsets.push_back(static_cast<std::int32_t>(indices.size()));
    }
  }

  [[nodiscard]] residua::csr_view<double> view() const {
    return {own.count,
            order,
            {offsets.data(), offsets.size()},
            {indices.data(), indices.size()},
            {values.data(), values.size()}};
  }
};

}  // namespace bench::over_ranks
