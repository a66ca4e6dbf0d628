// A square sparse matrix whose rows are spread over the ranks of a communicator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/communicator.hpp>
#include <residua/distributed/detail/diagonal_sign.hpp>
#include <residua/distributed/detail/rank_part.hpp>
#include <residua/distributed/detail/rank_share.hpp>
#include <residua/distributed/local_gpu.hpp>
#include <residua/sparse/csr_operator.hpp>

namespace residua {

/// How the halo of a product on the GPU reaches MPI. Either way gives the same bits.
enum class halo_route : std::uint8_t {
  automatic,        ///< Device pointers if `mpi_is_cuda_aware()`, and else pinned memory.
  device_pointers,  ///< For an MPI that takes them, but cannot be asked. Any other crashes.
  pinned_memory,    ///< Suits every MPI.
};

/// The choices of a `distributed_csr`. The CPU needs neither.
struct distributed_options {
  halo_route halo = halo_route::automatic;  ///< Ranks may differ in it.
  csr_options product{};                    ///< As for a `csr_operator`.
};

/// Each rank owns a range of the rows, and the same range of every vector. The ranges follow each other in
/// rank order, and any may be empty. It is the matrix of a `cg`, and of no other program, as those would sum
/// over one rank alone. Copies share everything. Collective calls throw `rank_error` on all ranks.
///
///     const residua::distributed_csr A(MPI_COMM_WORLD, my_rows, side);
///     const auto M = A.on_own_block([&](const auto& block) { return residua::jacobi(block, side); });
///     auto solver = residua::compile(residua::cg(A, M), side);
///     const auto result = solver.solve(my_b, my_x);
template <number T>
class distributed_csr {
 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;

  /// Collective. `own_rows` is in host memory, and has the columns of the whole matrix. It is copied to
  /// `side`, and may be freed afterwards. A rank holds fewer than 2^31 rows and entries. Refuses a malformed
  /// pattern, naming the row among the rank's own, and rows that do not add up to the columns.
  template <csr_index Index, class Side>
  distributed_csr(const communicator& ranks, const csr_view<T, Index>& own_rows, const Side& side,
                  const distributed_options& options = {})
      : part_(ranks.together([&] { return make_part(ranks, source_of(own_rows), side, options); })) {}

  /// The same from a matrix that owns its arrays.
  template <csr_index Index, class Side>
  distributed_csr(const communicator& ranks, const csr_matrix<T, Index>& own_rows, const Side& side,
                  const distributed_options& options = {})
      : part_(ranks.together([&] { return make_part(ranks, source_of(own_rows), side, options); })) {}

  /// Both are the order of the whole matrix.
  [[nodiscard]] std::size_t rows() const noexcept { return part_->starts.back(); }
  [[nodiscard]] std::size_t columns() const noexcept { return rows(); }
  /// The rows of this rank.
  [[nodiscard]] index_range own_range() const noexcept { return part_->own(); }
  /// The ranks that hold it.
  [[nodiscard]] const communicator& ranks() const noexcept { return part_->ranks; }
  /// The memory that this rank's part takes on its side.
  [[nodiscard]] std::size_t bytes() const noexcept { return part_->bytes(); }

  /// Collective. Returns `build(block)`, where `block` is a `csr_operator` with this rank's rows and columns.
  /// Any preconditioner of each rank's block is one of the whole matrix. An error that speaks of rows counts
  /// them in the block, and says where that starts. Where `build` returns a `multigrid`, even within an
  /// `any_preconditioner`, the diagonal must have the same sign in all blocks.
  template <class Build>
  [[nodiscard]] auto on_own_block(const Build& build) const {
    auto built = ranks().together([&] {
      try {
        return build(std::as_const(part_->block));
      } catch (const usage_error& refusal) {
        if (std::string_view(refusal.what()).find(" row") == std::string_view::npos) throw;
        throw usage_error("in the block from row " + std::to_string(own_range().first) + " on, " +
                          refusal.what());
      }
    });
    if constexpr (requires { built.needs_one_sign(); })
      ranks().together([&] { detail::require_one_sign(*part_, built.needs_one_sign()); });
    return built;
  }

  /// Collective. Later solves use the values of `own_rows`, a `csr_view` or a `csr_matrix` with the first
  /// pattern. Any other is refused, and changes nothing. A preconditioner keeps its own until its `refresh`.
  template <class Rows>
  void refresh(const Rows& own_rows) {
    ranks().together([&] {
      const auto source = source_of(own_rows);
      if (source.arrays().rows != own_range().count || source.columns() != columns())
        detail::refuse_csr("new values need the rows and columns that it was built with");
      const auto given = split(source, own_range());
      if (!same_pattern(given, part_->split)) detail::refuse_csr("new values need the pattern of the old");
      ranks().roll_call();
      std::ranges::copy(given.block.values().read(host), part_->split.block.modify_values(host).begin());
      std::ranges::copy(given.coupling.values().read(host),
                        part_->split.coupling.modify_values(host).begin());
    });
  }

  /// Internal, like the rest: the matrix with precise sums, as `csr_operator::precise` is.
  struct precise_operator {
    using value_type = distributed_csr::value_type;
    detail::rank_rows<value_type, true> rows;
    [[nodiscard]] detail::rank_rows<value_type, true> rank_operator() const { return rows; }
  };
  [[nodiscard]] precise_operator precise() const { return {{part_}}; }
  [[nodiscard]] detail::rank_rows<value_type, false> rank_operator() const { return {part_}; }
  [[nodiscard]] detail::rank_share<value_type> own_share() const { return {part_}; }

 private:
  using part = detail::rank_part<value_type>;

  template <class Index>
  static detail::csr_source<value_type, Index> source_of(const csr_view<T, Index>& A) {
    return {A, host};
  }
  template <class Index>
  static detail::csr_source<value_type, Index> source_of(const csr_matrix<T, Index>& A) {
    return {A, host};
  }

  template <class Source>
  static detail::row_split<value_type> split(const Source& source, index_range own) {
    const auto held = source.open(host);
    static_cast<void>(source.validate(detail::call_side(host)));
    return split_rows(source.arrays(), own);
  }

  template <class Source, class Side>
  static std::shared_ptr<part> make_part(const communicator& ranks, const Source& source, const Side& side,
                                         const distributed_options& options) {
    std::vector<std::size_t> starts = detail::starts_of(all_gather(ranks, source.arrays().rows));
    if (source.columns() != starts.back()) {
      detail::refuse_csr("the ranks have " + std::to_string(starts.back()) + " rows in all, but there are " +
                         std::to_string(source.columns()) + " columns");
    }
    auto own = split(source, {starts[static_cast<std::size_t>(ranks.rank())], source.arrays().rows});
    const bool device_pointers =
        detail::backend_of(side) == backend::gpu && options.halo == halo_route::automatic
            ? mpi_is_cuda_aware()
            : options.halo == halo_route::device_pointers;
    return std::make_shared<part>(ranks, std::move(starts), std::move(own), side, options.product,
                                  device_pointers);
  }

  std::shared_ptr<part> part_;
};

}  // namespace residua
