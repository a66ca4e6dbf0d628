// The convolution on the host, in the passes of the fused kernels. Lines that hold only padding are skipped,
// and a line meets the maps or the spectrum while it is in the cache.
#pragma once

#ifdef RESIDUA_WITH_FFTW

#include <algorithm>
#include <cstddef>
#include <string>

#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/mri/detail/fft/fftw_batch.hpp>
#include <residua/mri/detail/toeplitz/convolution.hpp>
#include <residua/runtime/detail/buffer.hpp>

namespace residua::detail {

template <class Real>
class coil_convolution<Real, host_t> {
  using element = complex<Real>;
  using workspace = typename fftw_lines<Real>::workspace;

 public:
  coil_convolution(const box& image, image_edges edges, coil_range<Real> coils, std::size_t budget,
                   bool /*allow_fused*/, const call_side<host_t>& side)
      : coils_(coils),
        embedding_{image, library_grid(image, edges)},
        last_axis_(image.extent[2] > 1 ? 2 : 1),
        // Along the last axis a coil is padded only within a thread's lines.
        scratch_shape_{{line_pitch(grid().extent[0]), last_axis_ == 2 ? grid().extent[1] : image.extent[1],
                        image.extent[2]}},
        chunk_(coils_per_chunk(coils.count,
                               std::max(fft_bytes<element>(grid()), scratch_shape_.size() * sizeof(element)),
                               budget)),
        grids_(grid(), 1, side),
        scratch_(chunk_ * scratch_shape_.size(), side) {}

  [[nodiscard]] const image_embedding<Real>& embedding() const noexcept { return embedding_; }
  [[nodiscard]] const box& grid() const noexcept { return embedding_.grid; }
  [[nodiscard]] coil_range<Real> coils() const noexcept { return coils_; }
  [[nodiscard]] const fft_batch<Real, host_t>& grids() const noexcept { return grids_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return grids_.bytes() + scratch_.bytes(); }

  void apply(const Real* spectrum, const element* x, element* y, host_t /*side*/, gate /*open*/,
             const Real* diagonal = nullptr) const {
    for (std::size_t first = 0; first < coils_.count; first += chunk_) {
      const coil_range<Real> chunk = coils_.chunk(first, chunk_);
      transform_rows(chunk, x);
      transform_middle_axis(chunk.count, image().extent[1], grid().extent[1], fft_sign::forward);
      filter_columns(chunk.count, spectrum);
      transform_middle_axis(chunk.count, grid().extent[1], image().extent[1], fft_sign::inverse);
      combine_rows(chunk, y, first > 0, {diagonal, x});
    }
  }

  [[nodiscard]] std::string explain() const {
    return joined("  grid: ", to_string(grid()), "\n  product: FFTW line by line, skipping the padding\n",
                  explain_chunks(coils_.count, chunk_));
  }

 private:
  [[nodiscard]] const box& image() const noexcept { return embedding_.image; }
  [[nodiscard]] const fftw_lines<Real>& lines() const noexcept { return grids_.lines(); }

  [[nodiscard]] element* frequencies(std::size_t coil, std::size_t row) const {
    return scratch_.data() + coil * scratch_shape_.size() +
           scratch_shape_.index({{0, row % image().extent[1], row / image().extent[1]}});
  }

  template <class Function>
  void for_each_row(std::size_t coils, const Function& function) const {
    const std::size_t rows = image().extent[1] * image().extent[2];
    lines().for_each(rows, coils * rows * grid().extent[0], function);
  }

  /// to += s from, or conj(s) from, where s is the map from pixel `first` on.
  template <bool Conjugate>
  static void add_product(coil_range<Real> coils, std::size_t coil, std::size_t first, std::size_t count,
                          const element* __restrict from, element* __restrict to) {
    if (coils.maps == nullptr) {
      for (std::size_t n = 0; n < count; ++n) to[n] += from[n];
      return;
    }
    const element* const __restrict map = coils.maps + coil * coils.pixels + first;
    for (std::size_t n = 0; n < count; ++n) to[n] += product(Conjugate ? conjugate(map[n]) : map[n], from[n]);
  }

  /// scratch = FFT_x(pad(sum over sets of s_c x))
  void transform_rows(coil_range<Real> coils, const element* x) const {
    const std::size_t width = image().extent[0];
    for_each_row(coils.count, [&](std::size_t row, const workspace& work) {
      for (std::size_t coil = 0; coil < coils.count; ++coil) {
        std::fill_n(work.lines, grid().extent[0], element{});
        for (std::size_t set = 0; set < coils.sets; ++set) {
          add_product<false>(coils.of_set(set), coil, row * width, width,
                             x + set * image().size() + row * width, work.lines);
        }
        lines().along(0).run(work.lines, frequencies(coil, row), fft_sign::forward);
      }
    });
  }

  void transform_middle_axis(std::size_t coils, std::size_t taken, std::size_t kept, fft_sign sign) const {
    if (last_axis_ == 1 || grid().extent[1] == 1) return;
    const std::size_t pitch = scratch_shape_.extent[0];
    lines().transform(scratch_.data(),
                      {coils * image().extent[2], pitch * grid().extent[1], grid().extent[0], pitch}, 1,
                      taken, kept, sign);
  }

  [[nodiscard]] column_layout last_axis_of(const box& array) const {
    if (last_axis_ == 1) return {1, 0, grid().extent[0], array.extent[0]};
    return {array.extent[1], array.extent[0], grid().extent[0], array.extent[0] * array.extent[1]};
  }

  /// Along the last axis: column = crop(IFFT(spectrum FFT(pad(column)))).
  void filter_columns(std::size_t coils, const Real* spectrum) const {
    const column_layout columns = last_axis_of(scratch_shape_);
    const std::size_t pixels = image().extent[last_axis_];
    const std::size_t length = grid().extent[last_axis_];
    lines().for_each(columns.strips(), coils * grid().size(), [&](std::size_t index, const workspace& work) {
      // The first result holds one transform at a time, and the others leave room for the strip's spectrum.
      element* const __restrict transformed = work.results;
      Real* const gains = reinterpret_cast<Real*>(work.results + work.pitch);
      last_axis_of(grid())
          .strip(spectrum, index)
          .pair_with(gains, work.pitch, length, [](Real gain, Real& copy) { copy = gain; });
      for (std::size_t coil = 0; coil < coils; ++coil) {
        const auto strip = columns.strip(scratch_.data() + coil * scratch_shape_.size(), index);
        work.load(strip, pixels, length);
        for (std::size_t line = 0; line < strip.width; ++line) {
          const Real* const __restrict gain = gains + line * work.pitch;
          lines().along(last_axis_).run(work.lines + line * work.pitch, transformed, fft_sign::forward);
          for (std::size_t k = 0; k < length; ++k) transformed[k] *= gain[k];
          lines().along(last_axis_).run(transformed, work.lines + line * work.pitch, fft_sign::inverse);
        }
        work.store(work.lines, strip, pixels);
      }
    });
  }

  /// For each set: y = sum_c conj(s_c) crop(IFFT_x(scratch)), added as in `combine_coils`.
  void combine_rows(coil_range<Real> coils, element* y, bool after_other_chunks,
                    diagonal_term<Real> diagonal) const {
    const std::size_t width = image().extent[0];
    for_each_row(coils.count, [&](std::size_t row, const workspace& work) {
      for (std::size_t coil = 0; coil < coils.count; ++coil) {
        lines().along(0).run(frequencies(coil, row), work.lines, fft_sign::inverse);
        for (std::size_t set = 0; set < coils.sets; ++set) {
          const std::size_t first = set * image().size() + row * width;
          if (coil == 0 && !after_other_chunks) {
            for (std::size_t n = first; n < first + width; ++n) y[n] = diagonal.added_to({}, n);
          }
          add_product<true>(coils.of_set(set), coil, row * width, width, work.lines, y + first);
        }
      }
    });
  }

  coil_range<Real> coils_;
  image_embedding<Real> embedding_;
  int last_axis_;
  box scratch_shape_;
  std::size_t chunk_;
  fft_batch<Real, host_t> grids_;
  buffer<element> scratch_;
};

}  // namespace residua::detail

#endif
