// Which convolutions the fused kernels take, and what they are given.
//
// A line that is padded from L to 2 L elements is never stored or transformed whole: its even frequencies are
// the L-point FFT of x[n], and its odd ones that of x[n] exp(-pi i n / L). Lines that hold only padding are
// skipped, and the products with the maps and the spectrum happen in registers.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/box.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

enum class image_edges : bool { periodic, zero_padded };

inline constexpr int shortest_fused_line = 64;
inline constexpr int longest_fused_line = 512;

/// The threads that share a line. Each holds at least as many elements as there are threads.
constexpr int threads_for_line(int length) { return length < 256 ? 8 : 16; }

struct fused_plan {
  box image;
  box lines;     ///< L along each axis: a power of two, or 1 along the third axis of a flat image.
  int parities;  ///< 2 if the lines are padded, else 1.

  [[nodiscard]] bool flat() const { return image.extent[2] == 1; }
  [[nodiscard]] int kernels() const { return flat() ? 3 : 5; }

  [[nodiscard]] box grid() const {
    const auto padding = static_cast<std::size_t>(parities);
    return {{padding * lines.extent[0], padding * lines.extent[1], flat() ? 1 : padding * lines.extent[2]}};
  }

  /// One coil between kernels. Along the last axis it is transformed only within a kernel, so is never
  /// padded.
  [[nodiscard]] box scratch() const {
    return {{grid().extent[0], flat() ? image.extent[1] : grid().extent[1], image.extent[2]}};
  }
};

struct fused_choice {
  std::optional<fused_plan> plan;
  const char* reason;
};

/// `rival` is the grid that cuFFT would use.
inline fused_choice choose_fused_plan(const box& image, image_edges edges, const box& rival) {
  if (image.extent[0] == 1 || image.extent[1] == 1)
    return {std::nullopt, "the fused kernels need both of the first two axes"};
  fused_plan plan{image, image, edges == image_edges::zero_padded ? 2 : 1};
  for (std::size_t& length : plan.lines.extent) {
    if (length > longest_fused_line)
      return {std::nullopt, "the fused kernels end at 512 pixels along an axis"};
    if (length > 1) length = std::max<std::size_t>(std::bit_ceil(length), shortest_fused_line);
  }
  if (edges == image_edges::periodic && plan.lines.size() != image.size())
    return {std::nullopt, "without padding, the fused kernels need extents of 64, 128, 256 or 512"};
  constexpr std::size_t speed_advantage = 4;
  if (plan.grid().size() > speed_advantage * rival.size())
    return {std::nullopt, "the fused kernels would need over four times the cells"};
  return {plan, "they cover this size"};
}

/// For each L, from element 2 L on: exp(-pi i m t / L) at m T + t, where T threads share the line.
inline std::vector<complex<float>> fused_twiddles() {
  std::vector<complex<float>> table(2 * std::size_t{shortest_fused_line});
  for (int length = shortest_fused_line; length <= longest_fused_line; length *= 2) {
    const int threads = threads_for_line(length);
    for (int m = 0; m < 2 * length / threads; ++m) {
      for (int t = 0; t < threads; ++t) {
        const double angle = -std::numbers::pi * m * t / length;
        table.emplace_back(static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle)));
      }
    }
  }
  return table;
}

/// The convolution of one chunk of coils.
struct fused_product {
  fused_plan plan;
  coil_range<float> coils;
  const float* spectrum;
  const complex<float>* twiddles;
  complex<float>* scratch;
  const complex<float>* x;
  complex<float>* y;
  bool after_other_chunks;  ///< Add to y.
  gate entry;
  diagonal_term<float> diagonal{};
  /// With several sets: s_c x summed over them, for each coil. The first kernel takes these for its maps, so
  /// x must be an image of ones.
  const complex<float>* coil_images = nullptr;
};

}  // namespace residua::detail
