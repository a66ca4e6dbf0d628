// Samples that are the cells of an unpadded grid.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/detail/sampler.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// For each sample j, of frequency j - floor(N / 2): copies it from its cell or to it, or 0 if it is masked.
template <class Real>
struct copy_masked_samples {
  image_embedding<Real> centring;
  const Real* mask;
  std::size_t coils;
  const complex<Real>* from;
  complex<Real>* to;
  bool to_grids;

  RESIDUA_HOST_DEVICE void operator()(std::size_t sample) const {
    const std::size_t size = centring.image.size();
    const std::size_t cell = centring.cell_of(centring.image.point(sample));
    const std::size_t source = to_grids ? sample : cell;
    const std::size_t target = to_grids ? cell : sample;
    const bool measured = mask == nullptr || mask[sample] != 0;
    for (std::size_t coil = 0; coil < coils; ++coil)
      to[coil * size + target] = measured ? from[coil * size + source] : complex<Real>{};
  }
};

template <class Real, class Side>
class cartesian_sampler final : public kspace_sampler<Real, Side> {
 public:
  cartesian_sampler(const box& image, const operand_ref<const Real>& mask, const call_side<Side>& side)
      : image_(image), factors_(uploaded(unitary_factors(image), side)) {
    if (mask.size() > 0) require_elements("cartesian_fft", "the mask", mask.size(), image.size());
    mask_ = mask.read(side, [&](auto given) { return uploaded(given, side); });
  }

  void set_mask(const operand_ref<const Real>& mask, const call_side<Side>& side) {
    if (mask_.size() == 0 && mask.size() > 0) throw usage_error("cartesian_fft: it was made without a mask");
    require_elements("cartesian_fft", "the mask", mask.size(), mask_.size());
    mask.read(side, [&](auto given) { enqueue_copy(mask_.data(), given.data(), given.size(), side); });
    ++revision_;
  }

  [[nodiscard]] image_embedding<Real> embedding() const override {
    return {image_, image_, centre_of(image_), factors_.data()};
  }
  [[nodiscard]] std::size_t samples() const override { return image_.size(); }
  [[nodiscard]] const Real* trajectory() const override { return nullptr; }
  [[nodiscard]] double accuracy() const override { return 0; }
  [[nodiscard]] std::uint64_t revision() const override { return revision_; }
  [[nodiscard]] std::size_t scratch_length(std::size_t /*coils*/) const override { return 0; }
  [[nodiscard]] std::size_t bytes() const override { return factors_.bytes() + mask_.bytes(); }
  [[nodiscard]] std::string explain() const override {
    return joined("Cartesian FFT of ", to_string(image_),
                  mask_.size() == 0 ? ", fully sampled\n" : ", masked\n");
  }

  void sample(const complex<Real>* grids, std::size_t coils, complex<Real>* y, Side side,
              gate entry) const override {
    for_each_index(side, samples(),
                   copy_masked_samples<Real>{embedding(), mask_.data(), coils, grids, y, false}, entry);
  }

  void spread(const complex<Real>* y, std::size_t coils, complex<Real>* grids, complex<Real>* /*scratch*/,
              Side side, gate entry) const override {
    for_each_index(side, samples(),
                   copy_masked_samples<Real>{embedding(), mask_.data(), coils, y, grids, true}, entry);
  }

 private:
  static std::vector<Real> unitary_factors(const box& image) {
    std::vector<Real> factors;
    for (const std::size_t extent : image.extent)
      factors.insert(factors.end(), extent, static_cast<Real>(1 / std::sqrt(static_cast<double>(extent))));
    return factors;
  }

  box image_;
  buffer<Real> factors_;
  buffer<Real> mask_;
  std::uint64_t revision_ = 1;
};

}  // namespace residua::detail
