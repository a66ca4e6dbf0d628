// The caller's CSR arrays on one side: their validation, and access to them at each launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <residua/core/annotations.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/csr_matrix.hpp>
#include <residua/sparse/detail/csr_rows.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua::detail {

[[noreturn]] inline void refuse_csr(const std::string& cause) { throw usage_error("CSR matrix: " + cause); }

template <class Index>
struct column_outside {
  const Index* indices;
  std::size_t columns;

  // A negative index becomes a huge one.
  RESIDUA_HOST_DEVICE bool operator()(std::size_t k) const {
    return static_cast<std::size_t>(indices[k]) >= columns;
  }
};

template <class T, class Index>
class csr_source {
 public:
  /// U is T, or the `std::complex` that stands for it.
  template <class U, class Side>
  csr_source(const csr_view<U, Index>& A, Side side)
      : csr_source(A.rows, A.columns, A.offsets, A.indices, A.values, side) {}

  template <class U, class Side>
  csr_source(const csr_matrix<U, Index>& A, Side side)
      : csr_source(A.rows(), A.columns(), A.offsets(), A.indices(), A.values(), side) {}

  template <class Side>
  void use_values(const borrowed_vector& values, Side side) {
    if (values.size() != entries())
      refuse_csr("there are " + std::to_string(entries()) + " indices but " + std::to_string(values.size()) +
                 " values");
    vectors_[2] = values;
    const auto opened = open(side);
    arrays_ = {arrays_.rows, opened[0].template as<Index>().data(), opened[1].template as<Index>().data(),
               opened[2].template as<T>().data()};
  }

  [[nodiscard]] const csr_arrays<T, Index>& arrays() const noexcept { return arrays_; }
  [[nodiscard]] std::size_t columns() const noexcept { return columns_; }
  [[nodiscard]] std::size_t entries() const noexcept { return vectors_[1].size(); }
  [[nodiscard]] backend side() const noexcept { return side_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return vectors_[0].bytes() + vectors_[1].bytes() + vectors_[2].bytes();
  }

  /// Brings dual vectors up to date, and refuses arrays that are gone. A dual vector's address never changes.
  template <class Side>
  [[nodiscard]] std::array<opened_vector<Side>, 3> open(Side side) const {
    require_side("the CSR operator", side_, side);
    return {vectors_[0].open("CSR matrix: its array of offsets", side),
            vectors_[1].open("CSR matrix: its array of indices", side),
            vectors_[2].open("CSR matrix: its array of values", side)};
  }

  /// Refuses a pattern that would make a product read out of range. Returns a copy of the offsets.
  template <class Side>
  [[nodiscard]] std::vector<Index> validate(const call_side<Side>& side) const {
    const auto opened = open(side_of(side));
    std::vector<Index> offsets =
        downloaded(cuda::std::span<const Index>(arrays_.offsets, arrays_.rows + 1), side);
    if (offsets.front() != 0) {
      refuse_csr("the first offset is " + std::to_string(offsets.front()) + ", not 0" +
                 (offsets.front() == 1 ? "; offsets and indices must count from 0" : ""));
    }
    for (std::size_t i = 0; i < arrays_.rows; ++i) {
      if (offsets[i + 1] >= offsets[i]) continue;
      refuse_csr("the offsets fall from " + std::to_string(offsets[i]) + " to " +
                 std::to_string(offsets[i + 1]) + " at row " + std::to_string(i));
    }
    if (static_cast<std::size_t>(offsets.back()) != entries())
      refuse_csr("the last offset is " + std::to_string(offsets.back()) + ", but there are " +
                 std::to_string(entries()) + " entries");

    const std::size_t bad =
        find_first_index(in_full(side), entries(), column_outside<Index>{arrays_.indices, columns_});
    if (bad == entries()) return offsets;
    const Index column = downloaded(cuda::std::span<const Index>(arrays_.indices + bad, 1), side).front();
    const auto row = std::ranges::upper_bound(offsets, static_cast<Index>(bad)) - offsets.begin() - 1;
    refuse_csr("row " + std::to_string(row) + " has an entry in column " + std::to_string(column) +
               ", but the " + std::to_string(columns_) + " columns count from 0");
  }

  /// Whether a product's reads of x are scattered, in at least a third of a few samples of the entries.
  template <class Side>
  [[nodiscard]] bool scatters_reads(const call_side<Side>& side) const {
    constexpr std::size_t samples = 6, length = 256;
    // Each sample is a wait, which multigrid's transfers between levels need not pay.
    if (arrays_.rows != columns_ || entries() < 2 * samples * length) return false;
    const auto opened = open(side_of(side));
    std::size_t scattered = 0;
    for (std::size_t k = 0; k < samples; ++k) {
      const Index* const first = arrays_.indices + entries() / (2 * samples) * (2 * k + 1);
      scattered += is_scattered<T>(downloaded(cuda::std::span(first, length), side)) ? 1 : 0;
    }
    return 3 * scattered >= samples;
  }

 private:
  template <class Offsets, class Indices, class Values, class Side>
  csr_source(std::size_t rows, std::size_t columns, const Offsets& offsets, const Indices& indices,
             const Values& values, Side side)
      : columns_(columns),
        side_(backend_of(side)),
        vectors_{borrowed_vector(offsets), borrowed_vector(indices), borrowed_vector(values)} {
    if (std::size(offsets) == 0 || std::size(offsets) - 1 != rows) {
      refuse_csr(std::to_string(rows) + " rows need " + std::to_string(rows) +
                 " + 1 offsets, but there are " + std::to_string(std::size(offsets)));
    }
    if (columns > std::size_t{1} << (8 * sizeof(Index) - 1))
      refuse_csr(std::to_string(columns) + " columns need wider indices");
    arrays_.rows = rows;
    use_values(borrowed_vector(values), side);
  }

  std::size_t columns_;
  backend side_;
  std::array<borrowed_vector, 3> vectors_;
  csr_arrays<T, Index> arrays_{};
};

}  // namespace residua::detail
