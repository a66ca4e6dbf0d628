// The first and the last kernel of a fused convolution: along x, with the maps.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/mri/detail/fft/line_fft.cuh>
#include <residua/mri/detail/toeplitz/fused_plan.hpp>

namespace residua::detail {

/// The rows of the image, and where each coil's lie in the scratch.
struct fused_rows {
  explicit fused_rows(const fused_product& product)
      : maps(product.coils.maps),
        pixels(product.coils.pixels),
        twiddles(product.twiddles),
        scratch(product.scratch),
        parities(product.plan.parities),
        width(static_cast<int>(product.plan.image.extent[0])),
        height(static_cast<unsigned>(product.plan.image.extent[1])),
        count(static_cast<unsigned>(height * product.plan.image.extent[2])),
        terms(static_cast<unsigned>(product.coils.count) * static_cast<unsigned>(parities)),
        scratch_shape(product.plan.scratch()) {}

  // Not the whole `coil_range`: past 128 bytes of parameters, nvcc compiles the kernels differently.
  const complex<float>* maps;
  std::size_t pixels;
  const complex<float>* twiddles;
  complex<float>* scratch;
  int parities;
  int width;
  unsigned height;
  unsigned count;
  unsigned terms;  ///< The transforms of one row: each parity of each coil.
  box scratch_shape;

  [[nodiscard]] RESIDUA_DEVICE int parity_of(unsigned term) const {
    return static_cast<int>(term) & (parities - 1);
  }
  [[nodiscard]] RESIDUA_DEVICE unsigned coil_of(unsigned term) const { return term >> (parities - 1); }
  [[nodiscard]] RESIDUA_DEVICE std::size_t first_pixel(unsigned row) const {
    return std::size_t{row} * static_cast<unsigned>(width);
  }

  /// Element k of this term's transform is `parities * k` further on.
  [[nodiscard]] RESIDUA_DEVICE complex<float>* frequencies(unsigned row, unsigned term) const {
    return scratch + coil_of(term) * scratch_shape.size() +
           scratch_shape.index({{0, row % height, row / height}}) + parity_of(term);
  }

  /// A thread's part of the map along a row; 0 beyond the row's end.
  template <class Fft>
  RESIDUA_DEVICE void load_map(const Fft& fft, unsigned row, unsigned term,
                               typename Fft::registers& map) const {
    const std::size_t start = coil_of(term) * pixels + first_pixel(row);
    RESIDUA_UNROLL
    for (int j = 0; j < Fft::values; ++j) {
      map[j] = fft.element(j) < width ? 1.0F : 0.0F;
      if (maps != nullptr && fft.element(j) < width) map[j] = (maps + start)[fft.element(j)];
    }
  }
};

/// scratch = FFT_x(pad(s_c x)). A line of threads takes one term of one row.
template <int Length>
struct transform_rows {
  using fft_type = line_fft<Length, 1>;
  static constexpr unsigned threads = 128;
  static constexpr unsigned lines = threads / fft_type::threads;
  static constexpr std::size_t shared_elements = std::size_t{lines} * fft_type::shared_elements;

  explicit transform_rows(const fused_product& product) : rows(product), x(product.x) {}

  fused_rows rows;
  const complex<float>* x;

  [[nodiscard]] std::size_t blocks() const {
    return ceil_div<std::size_t>(std::size_t{rows.count} * rows.terms, lines);
  }

  RESIDUA_DEVICE void operator()(complex<float>* shared) const {
    const unsigned line = threadIdx.x / fft_type::threads;
    const fft_type fft{shared + line * fft_type::shared_elements, rows.twiddles,
                       static_cast<int>(threadIdx.x % fft_type::threads)};
    const unsigned task = blockIdx.x * lines + line;
    const bool spare = task / rows.terms >= rows.count;  // It keeps its warp's barrier company.
    const unsigned row = spare ? 0 : task / rows.terms;
    const unsigned term = task % rows.terms;

    typename fft_type::registers v;
    rows.load_map(fft, row, term, v);
    const complex<float>* const pixels = x + rows.first_pixel(row);
    RESIDUA_UNROLL
    for (int j = 0; j < fft_type::values; ++j)
      v[j] = product(v[j], fft.element(j) < rows.width ? pixels[fft.element(j)] : complex<float>{});
    fft.forward(v, rows.parity_of(term));
    if (spare) return;
    complex<float>* const target = rows.frequencies(row, term);
    RESIDUA_UNROLL
    for (int j = 0; j < fft_type::values; ++j) target[fft.element(j) * rows.parities] = v[j];
  }
};

/// y = sum_c conj(s_c) crop(IFFT_x(scratch)), plus the diagonal term. A group of lines takes a row, and sums
/// its terms in a fixed order.
template <int Length>
struct combine_rows {
  using fft_type = line_fft<Length, 1>;
  static constexpr unsigned threads = Length < 512 ? 256 : 128;
  static constexpr unsigned lines = threads / fft_type::threads;
  static constexpr std::size_t shared_elements = std::size_t{lines} * fft_type::shared_elements;

  explicit combine_rows(const fused_product& product)
      : rows(product),
        y(product.y),
        diagonal(product.diagonal),
        after_other_chunks(product.after_other_chunks),
        lines_per_row(std::min(std::bit_ceil(rows.terms), unsigned{lines})),
        rows_per_block(lines / lines_per_row) {}

  fused_rows rows;
  complex<float>* y;
  diagonal_term<float> diagonal;
  bool after_other_chunks;
  unsigned lines_per_row;
  unsigned rows_per_block;

  [[nodiscard]] std::size_t blocks() const { return ceil_div<std::size_t>(rows.count, rows_per_block); }

  RESIDUA_DEVICE void operator()(complex<float>* shared) const {
    for (unsigned first_term = 0; first_term < rows.terms; first_term += lines_per_row) {
      if (first_term > 0) __syncthreads();  // The terms of the last round are still being summed.
      transform_terms(shared, first_term);
      __syncthreads();
      sum_terms(shared, first_term);
    }
  }

  RESIDUA_DEVICE void transform_terms(complex<float>* shared, unsigned first_term) const {
    const unsigned line = threadIdx.x / fft_type::threads;
    const fft_type fft{shared + line * fft_type::shared_elements, rows.twiddles,
                       static_cast<int>(threadIdx.x % fft_type::threads)};
    // A spare line repeats the last row or term, and nothing reads its result.
    const unsigned row = min_of(blockIdx.x * rows_per_block + line / lines_per_row, rows.count - 1);
    const unsigned term = min_of(first_term + line % lines_per_row, rows.terms - 1);

    typename fft_type::registers v;
    typename fft_type::registers map;
    const complex<float>* const source = rows.frequencies(row, term);
    RESIDUA_UNROLL
    for (int j = 0; j < fft_type::values; ++j) v[j] = source[fft.element(j) * rows.parities];
    rows.load_map(fft, row, term, map);
    fft.inverse(v, rows.parity_of(term));
    RESIDUA_UNROLL
    for (int j = 0; j < fft_type::values; ++j) fft.at(j, fft.thread) = product(conjugate(map[j]), v[j]);
  }

  RESIDUA_DEVICE void sum_terms(const complex<float>* shared, unsigned first_term) const {
    const unsigned terms = min_of(rows.terms - first_term, lines_per_row);
    for (unsigned i = threadIdx.x; i < rows_per_block * Length; i += threads) {
      const unsigned row = blockIdx.x * rows_per_block + i / Length;
      const unsigned n = i % Length;
      if (row >= rows.count || n >= static_cast<unsigned>(rows.width)) continue;
      const complex<float>* const first = shared + i / Length * lines_per_row * fft_type::shared_elements +
                                          n / fft_type::threads * fft_type::pitch + n % fft_type::threads;
      complex<float> sum{};
      for (unsigned term = 0; term < terms; ++term) sum += first[term * fft_type::shared_elements];
      const std::size_t pixel = rows.first_pixel(row) + n;
      y[pixel] = after_other_chunks || first_term > 0 ? y[pixel] + sum : diagonal.added_to(sum, pixel);
    }
  }
};

}  // namespace residua::detail
