// A sparse matrix as an operator of programs.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <residua/core/detail/product_sums.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/sparse/csr_matrix.hpp>
#include <residua/sparse/detail/csr_rows.hpp>
#include <residua/sparse/detail/csr_source.hpp>

namespace residua {

/// Overrides of how the device forms the product. 0 chooses from the lengths of the rows. The same choices
/// give the same bits.
struct csr_options {
  /// The threads that share a row: 1, 2, 4, 8, 16 or 32.
  unsigned lanes = 0;
  /// A power of two up to 2^20. A row with more entries is summed in pieces by a pass of its own.
  unsigned long_row = 0;
};

/// A row operator over the caller's arrays, which it never copies. Values may change between launches; the
/// pattern may not. Copies share one plan, and several solvers may use it at once.
template <number T, csr_index Index = std::int32_t>
class csr_operator {
 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;

  /// Validates the pattern and plans the product, waiting for the stream. The device needs
  /// <residua/sparse.cuh>. Throws `usage_error`, naming the row, for a malformed pattern.
  template <class Side>
  csr_operator(const csr_view<T, Index>& matrix, const Side& side, csr_options options = {})
      : source_(matrix, detail::side_of(side)), plan_(make_plan<detail::side_t<Side>>(side, options)) {}

  /// Each launch brings the matrix up to date on that side, and is refused once it is gone. The operator
  /// follows the matrix's arrays through moves and swaps.
  template <class Side>
  csr_operator(const csr_matrix<T, Index>& matrix, const Side& side, csr_options options = {})
      : source_(matrix, detail::side_of(side)), plan_(make_plan<detail::side_t<Side>>(side, options)) {}

  /// A temporary matrix would be gone before the launch.
  template <class Side>
  csr_operator(csr_matrix<T, Index>&& temporary, const Side& side, csr_options options = {}) = delete;

  /// An operator with this pattern and plan over other values, which stay the caller's.
  template <detail::operand_of<T> Values, class Side>
    requires detail::outlives_call<Values>
  [[nodiscard]] csr_operator with_values(Values&& values, const Side& side) const {
    csr_operator other = *this;
    other.source_.use_values(detail::borrowed_vector(values), detail::side_of(side));
    return other;
  }

  /// The dimensions of the matrix.
  [[nodiscard]] std::size_t rows() const noexcept { return source_.arrays().rows; }
  [[nodiscard]] std::size_t columns() const noexcept { return source_.columns(); }
  /// The stored entries, repeats and zeros included.
  [[nodiscard]] std::size_t entries() const noexcept { return source_.entries(); }
  /// The size of the caller's three arrays.
  [[nodiscard]] std::size_t bytes_read() const noexcept { return source_.bytes(); }
  /// The memory that the operator owns.
  [[nodiscard]] std::size_t bytes() const noexcept { return plan_->pieces.bytes(); }

  /// How rows are partitioned among threads, and why.
  [[nodiscard]] std::string explain() const {
    std::string text = "CSR, " + std::to_string(rows()) + " rows with " + std::to_string(source_.entries()) +
                       " entries, the longest with " + std::to_string(plan_->longest) + ".";
    if (source_.side() == backend::cpu) return text;
    const unsigned lanes = 1U << plan_->strategy.lane_bits;
    text += (lanes == 1 ? " One thread takes a row" : " " + std::to_string(lanes) + " threads share a row") +
            (plan_->lanes_were_given ? ", as asked." : ", to have most rows' entries in flight at once.");
    if (plan_->scatters_reads)
      text += " Its reads are scattered, so several right-hand sides are interleaved.";
    if (plan_->pieces.size() == 0) return text;
    return text + " Rows of more than " + std::to_string(1U << plan_->strategy.long_bits) +
           " entries would hold up their warps, so a first pass sums them in " +
           std::to_string(plan_->pieces.size()) + " pieces.";
  }

  /// Internal, like `precise`: the matrix with sums in about twice the precision, for true residuals.
  struct precise_operator {
    using value_type = csr_operator::value_type;
    csr_operator matrix;

    [[nodiscard]] std::size_t rows() const noexcept { return matrix.rows(); }
    [[nodiscard]] std::size_t columns() const noexcept { return matrix.columns(); }
    [[nodiscard]] auto view() const {
      return matrix.template rows_summed_by<detail::precise_sum<value_type>>();
    }
  };
  [[nodiscard]] precise_operator precise() const { return {*this}; }

  /// Internal, like `open`: see <residua/program/operator.hpp>.
  [[nodiscard]] auto view() const { return rows_summed_by<detail::working_sum<value_type>>(); }
  template <class Side>
  [[nodiscard]] auto open(Side side) const {
    return source_.open(side);
  }

 private:
  struct plan {
    std::size_t longest;
    bool lanes_were_given;
    bool scatters_reads;
    detail::csr_strategy strategy;
    detail::buffer<detail::csr_piece<Index>> pieces;
    std::vector<Index> granule_offsets;
  };

  template <class Side>
  [[nodiscard]] std::shared_ptr<const plan> make_plan(const detail::call_side<Side>& side,
                                                      csr_options options) const {
    constexpr unsigned max_long_row = 1U << 20;
    if (options.lanes > 32 || std::popcount(options.lanes) > 1)
      detail::refuse_csr("lanes must be a power of two up to 32, not " + std::to_string(options.lanes));
    if (options.long_row > max_long_row || std::popcount(options.long_row) > 1)
      detail::refuse_csr("long_row must be a power of two up to 2^20, not " +
                         std::to_string(options.long_row));
    const std::vector<Index> offsets = source_.validate(side);
    const std::size_t longest = detail::longest_row(offsets);
    const auto bits = [](unsigned power) { return static_cast<unsigned>(std::countr_zero(power)); };

    detail::csr_strategy strategy;
    bool scatters_reads = false;
    if (source_.side() == backend::gpu || options.lanes > 0) {
      strategy.lane_bits = options.lanes > 0
                               ? bits(options.lanes)
                               : detail::choose_lane_bits(offsets.size() - 1, source_.entries(), longest);
      strategy.long_bits = options.long_row > 0 ? bits(options.long_row)
                                                : detail::choose_long_bits(strategy.lane_bits, longest);
      scatters_reads = source_.scatters_reads(side);
    }
    return std::make_shared<const plan>(plan{longest, options.lanes > 0, scatters_reads, strategy,
                                             detail::uploaded(detail::cut_long_rows(offsets, strategy), side),
                                             detail::every_nth(offsets, detail::range_granule)});
  }

  template <class Sum>
  [[nodiscard]] detail::csr_rows<value_type, Index, Sum> rows_summed_by() const {
    const std::size_t pieces = plan_->pieces.size();
    return {source_.arrays(),
            plan_->strategy,
            plan_->pieces.data(),
            pieces,
            pieces == 0 ? 0 : (source_.entries() >> plan_->strategy.long_bits) + 1,
            plan_->granule_offsets.data(),
            plan_->scatters_reads ? columns() : 0};
  }

  detail::csr_source<value_type, Index> source_;
  std::shared_ptr<const plan> plan_;
};

}  // namespace residua
