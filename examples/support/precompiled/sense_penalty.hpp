// The penalties of a SENSE reconstruction as one type, so that the choice among them needs no second solver.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <residua/pwls.hpp>

#include "support/precompiled/sense_reconstruction.hpp"

namespace support {

/// The quadratic potential or the hyperbola.
class either_potential {
 public:
  explicit either_potential(std::optional<double> delta) : edges_(delta.value_or(1)), quadratic_(!delta) {}

  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto value(T t) const {
    return quadratic_ ? residua::quadratic{}.value(t) : edges_.value(t);
  }
  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto weight(T t) const {
    return quadratic_ ? residua::quadratic{}.weight(t) : edges_.weight(t);
  }

 private:
  residua::hyperbola edges_;
  bool quadratic_;
};

/// The roughness of each set's image, or Tikhonov's penalty.
class either_penalty {
  using roughness = residua::penalty_for_each<residua::roughness_penalty<either_potential>>;

 public:
  struct terms_type {
    decltype(std::declval<roughness>().terms()) of_differences;
    decltype(std::declval<residua::tikhonov_penalty>().terms()) of_pixels;
    bool tikhonov;

    template <class X>
    [[nodiscard]] RESIDUA_HOST_DEVICE double value(std::size_t i, const X& x) const {
      return tikhonov ? of_pixels.value(i, x) : of_differences.value(i, x);
    }
    template <class X>
    [[nodiscard]] RESIDUA_HOST_DEVICE auto gradient(std::size_t i, const X& x) const {
      return tikhonov ? of_pixels.gradient(i, x) : of_differences.gradient(i, x);
    }
    template <class X, class P>
    [[nodiscard]] RESIDUA_HOST_DEVICE auto along(std::size_t i, const X& x, const P& p) const {
      return tikhonov ? of_pixels.along(i, x, p) : of_differences.along(i, x, p);
    }
  };

  /// `beta` is absolute.
  either_penalty(residua::image_shape shape, std::size_t sets, const sense_choices& choices, double beta)
      : terms_{roughness({shape, beta, either_potential(choices.delta)}, sets).terms(),
               residua::tikhonov_penalty(beta).terms(), choices.tikhonov},
        // A relative beta may be 0 for one image and not for the next, so the one that was chosen decides.
        quadratic_(choices.beta == 0 || !choices.delta) {
    if (choices.tikhonov && choices.delta) throw residua::usage_error("Tikhonov's penalty takes no delta");
  }

  [[nodiscard]] bool is_quadratic() const { return quadratic_; }
  [[nodiscard]] terms_type terms() const { return terms_; }

 private:
  terms_type terms_;
  bool quadratic_;
};

}  // namespace support
