// The product that the normal operator and its preconditioner both are.
#pragma once

#include <concepts>
#include <cstddef>
#include <cuda/stream_ref>
#include <optional>
#include <string>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/mri/detail/toeplitz/fused_plan.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

/// For each cell: grid_c *= spectrum.
template <class Real>
struct filter_grids {
  const Real* spectrum;
  std::size_t cells;
  std::size_t coils;
  complex<Real>* grids;

  RESIDUA_HOST_DEVICE void operator()(std::size_t cell) const {
    const Real gain = spectrum[cell];
    for (std::size_t coil = 0; coil < coils; ++coil) grids[coil * cells + cell] *= gain;
  }
};

/// The grid on which an FFT library convolves: the image, or a fast size that no offset wraps around.
inline box library_grid(const box& image, image_edges edges) {
  box grid = image;
  for (std::size_t& extent : grid.extent)
    if (edges == image_edges::zero_padded && extent > 1) extent = fast_fft_length(2 * extent - 1, 8);
  return box::of(grid.shape());
}

/// y = sum_c conj(s_c) crop(IFFT(spectrum FFT(pad(s_c x)))) + diagonal x, where neither transform scales.
/// With several sets of maps, s_c x is summed over them, and y has an image for each. host_convolution.hpp
/// specialises it for the host.
template <class Real, class Side>
class coil_convolution {
 public:
  coil_convolution(const box& image, image_edges edges, coil_range<Real> coils, std::size_t budget,
                   bool allow_fused, const call_side<Side>& side)
      : coils_(coils),
        choice_(choose(image, edges, allow_fused)),
        embedding_{image, choice_.plan ? choice_.plan->grid() : library_grid(image, edges)},
        chunk_(coils_per_chunk(coils.count,
                               choice_.plan ? choice_.plan->scratch().size() * sizeof(complex<Real>)
                                            : fft_bytes<complex<Real>>(grid()),
                               budget)),
        grids_(grid(), choice_.plan ? 1 : chunk_, side) {
    if (!choice_.plan) return;
    fused_scratch_ = buffer<complex<float>>(chunk_ * choice_.plan->scratch().size(), side);
    if (coils.sets > 1) {
      coil_images_ = buffer<complex<Real>>(chunk_ * image.size(), side);
      ones_ = uploaded(std::vector<complex<Real>>(image.size(), Real{1}), side);
    }
    twiddles_ = uploaded(fused_twiddles(), side);
  }

  [[nodiscard]] const image_embedding<Real>& embedding() const noexcept { return embedding_; }
  [[nodiscard]] const box& grid() const noexcept { return embedding_.grid; }
  [[nodiscard]] coil_range<Real> coils() const noexcept { return coils_; }
  /// At least one grid, which is free between products.
  [[nodiscard]] const fft_batch<Real, Side>& grids() const noexcept { return grids_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return grids_.bytes() + fused_scratch_.bytes() + coil_images_.bytes() + ones_.bytes() + twiddles_.bytes();
  }

  /// `spectrum` has one real for each cell. `diagonal` has one for each pixel of a single set, or is null for
  /// 0.
  void apply(const Real* spectrum, const complex<Real>* x, complex<Real>* y, Side side, gate entry,
             const Real* diagonal = nullptr) const {
    const diagonal_term<Real> term{diagonal, x};
    const box& image = embedding_.image;
    for (std::size_t first = 0; first < coils_.count; first += chunk_) {
      const coil_range<Real> chunk = coils_.chunk(first, chunk_);
      if constexpr (has_fused_kernels) {
        if (choice_.plan) {
          if (chunk.sets > 1) {
            for_each_index(side, image.size(),
                           embed_coils<Real>{{image, image}, chunk, x, coil_images_.data()}, entry);
          }
          // Defined in fused_launch.cuh, and found through its arguments.
          launch_fused_product(fused_product{*choice_.plan, chunk, spectrum, twiddles_.data(),
                                             fused_scratch_.data(), chunk.sets > 1 ? ones_.data() : x, y,
                                             first > 0, entry, term, coil_images_.data()},
                               side);
          continue;
        }
      }
      complex<Real>* const data = grids_.data();
      for_each_index(side, grid().size(), embed_coils<Real>{embedding_, chunk, x, data}, entry);
      grids_.transform(chunk.count, fft_sign::forward, side);
      for_each_index(side, grid().size(), filter_grids<Real>{spectrum, grid().size(), chunk.count, data},
                     entry);
      grids_.transform(chunk.count, fft_sign::inverse, side);
      for (std::size_t set = 0; set < chunk.sets; ++set) {
        for_each_index(
            side, image.size(),
            combine_coils<Real>{embedding_, chunk.of_set(set), data, y + set * image.size(), first > 0, term},
            entry);
      }
    }
  }

  [[nodiscard]] std::string explain() const {
    const std::string kernels = choice_.plan ? joined(choice_.plan->kernels(), " fused kernels")
                                             : joined("embed, ", grids_.library, ", multiply, ",
                                                      grids_.library, ", crop and sum over coils");
    return joined("  grid: ", to_string(grid()), "\n  product: ", kernels, ", as ", choice_.reason, "\n",
                  explain_chunks(coils_.count, chunk_));
  }

 private:
  static constexpr bool has_fused_kernels = std::same_as<Real, float> && std::same_as<Side, cuda::stream_ref>;

  static fused_choice choose(const box& image, image_edges edges, bool allow_fused) {
    if (!has_fused_kernels) return {std::nullopt, "the fused kernels are for float on the device"};
    if (!allow_fused) return {std::nullopt, "the fused kernels were switched off"};
    return choose_fused_plan(image, edges, library_grid(image, edges));
  }

  coil_range<Real> coils_;
  fused_choice choice_;
  image_embedding<Real> embedding_;
  std::size_t chunk_;
  fft_batch<Real, Side> grids_;
  buffer<complex<float>> fused_scratch_;
  buffer<complex<Real>> coil_images_;
  buffer<complex<Real>> ones_;
  buffer<complex<float>> twiddles_;
};

}  // namespace residua::detail
