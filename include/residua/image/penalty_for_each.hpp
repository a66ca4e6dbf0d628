// One penalty on each of several images, with no term that couples them.
#pragma once

#include <cstddef>
#include <utility>

#include <residua/core/annotations.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/solvers/detail/line_terms.hpp>

namespace residua {
namespace detail {

template <class X>
struct image_from {
  const X& all;
  std::size_t first;

  RESIDUA_HOST_DEVICE auto operator[](std::size_t j) const { return all[first + j]; }
};

/// As `roughness_terms`, within the image that element i lies in.
template <class Terms>
struct terms_of_each {
  Terms terms;
  std::size_t pixels;

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE double value(std::size_t i, const X& x) const {
    const std::size_t first = first_pixel(i);
    return terms.value(i - first, image_from<X>{x, first});
  }
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto gradient(std::size_t i, const X& x) const {
    const std::size_t first = first_pixel(i);
    return terms.gradient(i - first, image_from<X>{x, first});
  }
  template <class X, class P>
  [[nodiscard]] RESIDUA_HOST_DEVICE line_terms along(std::size_t i, const X& x, const P& p) const {
    const std::size_t first = first_pixel(i);
    return terms.along(i - first, image_from<X>{x, first}, image_from<P>{p, first});
  }

 private:
  // A single image pays for no division.
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t first_pixel(std::size_t i) const {
    return i < pixels ? 0 : i - i % pixels;
  }
};

}  // namespace detail

/// For `pwls`: the sum of a `roughness_penalty` over images that lie one after another, as those of several
/// sets of maps do.
template <class Penalty>
class penalty_for_each {
 public:
  /// `penalty` is that of one image.
  penalty_for_each(Penalty penalty, std::size_t images) : penalty_(std::move(penalty)), images_(images) {}

  /// That of one image.
  [[nodiscard]] image_shape shape() const { return penalty_.shape(); }
  /// What it was constructed with.
  [[nodiscard]] std::size_t images() const noexcept { return images_; }
  /// Whether one step of a line search is exact.
  [[nodiscard]] bool is_quadratic() const { return penalty_.is_quadratic(); }

  /// Internal, as for `roughness_penalty`.
  [[nodiscard]] auto terms() const {
    return detail::terms_of_each<decltype(penalty_.terms())>{penalty_.terms(), shape().pixels()};
  }

 private:
  Penalty penalty_;
  std::size_t images_;
};

}  // namespace residua
