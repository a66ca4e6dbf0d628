// Maps, FFT and sampler in a row: what every Fourier operator and its copies share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/mri/detail/sampler.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/error.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

template <class Real, class Side>
class encoding_plan {
 public:
  using sampler_type = kspace_sampler<Real, Side>;

  /// Without maps, it has one coil.
  encoding_plan(std::shared_ptr<const sampler_type> sampler, buffer<complex<Real>> maps, std::size_t budget,
                const call_side<Side>& side)
      : sampler_(std::move(sampler)),
        embedding_(sampler_->embedding()),
        maps_(std::move(maps)),
        grids_(embedding_.grid,
               coils_per_chunk(coils().count, fft_bytes<complex<Real>>(embedding_.grid), budget), side) {}

  [[nodiscard]] const std::shared_ptr<const sampler_type>& sampler() const noexcept { return sampler_; }
  [[nodiscard]] const box& image() const noexcept { return embedding_.image; }
  [[nodiscard]] std::size_t bytes() const { return sampler_->bytes() + maps_.bytes() + grids_.bytes(); }

  [[nodiscard]] coil_range<Real> coils() const noexcept {
    if (maps_.size() == 0) return {};
    return {maps_.data(), image().size(), maps_.size() / image().size()};
  }

  void require_trajectory() const {
    if (sampler_->revision() == 0) throw usage_error("nufft: it has no trajectory yet; call set_trajectory");
  }

  void forward(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    for (std::size_t first = 0; first < coils().count; first += grids_.capacity()) {
      const coil_range<Real> chunk = coils().chunk(first, grids_.capacity());
      for_each_index(side, embedding_.grid.size(), embed_coils<Real>{embedding_, chunk, x, grids_.data()},
                     entry);
      grids_.transform(chunk.count, fft_sign::forward, side);
      sampler_->sample(grids_.data(), chunk.count, y + first * sampler_->samples(), side, entry);
    }
  }

  void adjoint(const complex<Real>* y, complex<Real>* x, Side side, gate entry) const {
    for (std::size_t first = 0; first < coils().count; first += grids_.capacity()) {
      const coil_range<Real> chunk = coils().chunk(first, grids_.capacity());
      fill_grids(y + first * sampler_->samples(), chunk.count, side, entry);
      for_each_index(side, image().size(),
                     combine_coils<Real>{embedding_, chunk, grids_.data(), x, first > 0}, entry);
    }
  }

  /// The adjoint without maps, of `count` sets of samples, each into an image of its own.
  void adjoint_of_each(std::size_t count, const complex<Real>* y, complex<Real>* images, Side side) const {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t grid = i % grids_.capacity();
      if (grid == 0)
        fill_grids(y + i * sampler_->samples(), std::min(grids_.capacity(), count - i), side, {});
      for_each_index(side, image().size(),
                     combine_coils<Real>{embedding_,
                                         {},
                                         grids_.data() + grid * embedding_.grid.size(),
                                         images + i * image().size(),
                                         false});
    }
  }

  [[nodiscard]] std::string explain() const {
    return joined(maps_.size() == 0 ? "" : "SENSE over ", sampler_->explain(),
                  explain_chunks(coils().count, grids_.capacity()), "  forward: embed, ", grids_.library,
                  ", sample; adjoint: spread, ", grids_.library, ", crop and sum over coils\n",
                  explain_memory(bytes()));
  }

 private:
  void fill_grids(const complex<Real>* y, std::size_t count, Side side, gate entry) const {
    sampler_->spread(y, count, grids_.data(), side, entry);
    grids_.transform(count, fft_sign::inverse, side);
  }

  std::shared_ptr<const sampler_type> sampler_;
  image_embedding<Real> embedding_;
  buffer<complex<Real>> maps_;
  fft_batch<Real, Side> grids_;
};

}  // namespace residua::detail
