// Maps, FFT and sampler in a row: what every Fourier operator and its copies share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/mri/detail/sampler.hpp>
#include <residua/mri/detail/segments/time_segments.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/error.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

template <class Real>
struct map_storage {
  buffer<complex<Real>> values;
  std::size_t sets;
  std::uint64_t revision = 1;  ///< Different after each change of the values.
};

/// What a product only reads, so that plans on several streams can share it.
template <class Real, class Side>
struct encoding_parts {
  std::shared_ptr<const kspace_sampler<Real, Side>> sampler;
  std::size_t budget;
  std::shared_ptr<map_storage<Real>> maps{};  ///< Without them there is one coil.
  std::shared_ptr<const field_model<Real>> field{};
  time_segments<Real> segments{};
};

template <class Real, class Side>
class encoding_plan {
 public:
  using sampler_type = kspace_sampler<Real, Side>;

  encoding_plan(encoding_parts<Real, Side> parts, const call_side<Side>& side)
      : parts_(std::move(parts)),
        embedding_(sampler().embedding()),
        grids_(embedding_.grid,
               coils_per_chunk(coils().count, fft_bytes<complex<Real>>(embedding_.grid), parts_.budget),
               side),
        spreading_(sampler().scratch_length(grids_.capacity()), side),
        segment_images_(parts_.field ? columns() : 0, side),
        segment_samples_(parts_.field ? rows() : 0, side) {}

  [[nodiscard]] const encoding_parts<Real, Side>& parts() const noexcept { return parts_; }
  [[nodiscard]] const sampler_type& sampler() const noexcept { return *parts_.sampler; }
  [[nodiscard]] const box& image() const noexcept { return embedding_.image; }
  [[nodiscard]] std::size_t rows() const { return coils().count * sampler().samples(); }
  [[nodiscard]] std::size_t columns() const { return coils().sets * image().size(); }
  [[nodiscard]] std::uint64_t maps_revision() const { return parts_.maps ? parts_.maps->revision : 1; }

  [[nodiscard]] std::size_t bytes() const {
    return sampler().bytes() + (parts_.maps ? parts_.maps->values.bytes() : 0) +
           (parts_.field ? parts_.field->frequencies.bytes() + parts_.field->times.bytes() : 0) +
           parts_.segments.bytes() + grids_.bytes() + spreading_.bytes() + segment_images_.bytes() +
           segment_samples_.bytes();
  }

  [[nodiscard]] coil_range<Real> coils() const noexcept {
    if (!parts_.maps) return {};
    const std::size_t in_set = parts_.maps->values.size() / parts_.maps->sets;
    return {parts_.maps->values.data(), image().size(), in_set / image().size(), parts_.maps->sets, in_set};
  }

  void require_trajectory() const {
    if (sampler().revision() == 0) throw usage_error("nufft: it has no trajectory yet; call set_trajectory");
  }

  /// With a field, y = sum_l interpolator_l^H encode(phase_l x).
  void forward(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    const time_segments<Real>& segments = parts_.segments;
    if (segments.count() == 0) encode(x, y, side, entry);
    for (std::size_t l = 0; l < segments.count(); ++l) {
      for_each_index(side, columns(),
                     modulate<Real>{segments.phases().only(l), columns(), x, segment_images_.data()}, entry);
      encode(segment_images_.data(), segment_samples_.data(), side, entry);
      for_each_index(
          side, rows(),
          demodulate<Real>{segments.interpolators().only(l), rows(), segment_samples_.data(), y, l > 0},
          entry);
    }
  }

  void adjoint(const complex<Real>* y, complex<Real>* x, Side side, gate entry) const {
    const time_segments<Real>& segments = parts_.segments;
    if (segments.count() == 0) decode(y, x, side, entry);
    for (std::size_t l = 0; l < segments.count(); ++l) {
      for_each_index(side, rows(),
                     modulate<Real>{segments.interpolators().only(l), rows(), y, segment_samples_.data()},
                     entry);
      decode(segment_samples_.data(), segment_images_.data(), side, entry);
      for_each_index(side, columns(),
                     demodulate<Real>{segments.phases().only(l), columns(), segment_images_.data(), x, l > 0},
                     entry);
    }
  }

  /// The adjoint without maps or field, of `count` sets of samples, each into an image of its own.
  void adjoint_of_each(std::size_t count, const complex<Real>* y, complex<Real>* images, Side side) const {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t grid = i % grids_.capacity();
      if (grid == 0)
        fill_grids(y + i * sampler().samples(), std::min(grids_.capacity(), count - i), side, {});
      for_each_index(side, image().size(),
                     combine_coils<Real>{embedding_,
                                         {},
                                         grids_.data() + grid * embedding_.grid.size(),
                                         images + i * image().size(),
                                         false});
    }
  }

  [[nodiscard]] std::string explain() const {
    const std::string sets = coils().sets == 1 ? "" : joined("  sets of maps: ", coils().sets, "\n");
    const std::string field =
        parts_.field
            ? joined("  off-resonance: ", parts_.field->cycles(), " cycles, in ", parts_.segments.count(),
                     " time segments for an accuracy of ", parts_.field->accuracy, "\n")
            : "";
    return joined(parts_.maps ? "SENSE over " : "", sampler().explain(), sets, field,
                  explain_chunks(coils().count, grids_.capacity()), "  forward: embed, ", grids_.library,
                  ", sample; adjoint: spread, ", grids_.library, ", crop and sum over coils\n",
                  explain_memory(bytes()));
  }

 private:
  void encode(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    for (std::size_t first = 0; first < coils().count; first += grids_.capacity()) {
      const coil_range<Real> chunk = coils().chunk(first, grids_.capacity());
      for_each_index(side, embedding_.grid.size(), embed_coils<Real>{embedding_, chunk, x, grids_.data()},
                     entry);
      grids_.transform(chunk.count, fft_sign::forward, side);
      sampler().sample(grids_.data(), chunk.count, y + first * sampler().samples(), side, entry);
    }
  }

  /// The adjoint of `encode`.
  void decode(const complex<Real>* y, complex<Real>* x, Side side, gate entry) const {
    for (std::size_t first = 0; first < coils().count; first += grids_.capacity()) {
      const coil_range<Real> chunk = coils().chunk(first, grids_.capacity());
      fill_grids(y + first * sampler().samples(), chunk.count, side, entry);
      for (std::size_t set = 0; set < chunk.sets; ++set) {
        for_each_index(side, image().size(),
                       combine_coils<Real>{embedding_, chunk.of_set(set), grids_.data(),
                                           x + set * image().size(), first > 0},
                       entry);
      }
    }
  }

  void fill_grids(const complex<Real>* y, std::size_t count, Side side, gate entry) const {
    sampler().spread(y, count, grids_.data(), spreading_.data(), side, entry);
    grids_.transform(count, fft_sign::inverse, side);
  }

  encoding_parts<Real, Side> parts_;
  image_embedding<Real> embedding_;
  fft_batch<Real, Side> grids_;
  buffer<complex<Real>> spreading_;
  buffer<complex<Real>> segment_images_;
  buffer<complex<Real>> segment_samples_;
};

}  // namespace residua::detail
