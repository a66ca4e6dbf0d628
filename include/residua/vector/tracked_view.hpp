// What a temporary guard gives out in place of a plain view.
#pragma once

#include <memory>
#include <utility>

#include <residua/core/annotations.hpp>

namespace residua {

/// A span or a `matrix_view` that tells its dual vector how long it lives, as in `auto p =
/// x.modify(s).span();`. It is used as the `View` that it derives from, also by kernels. It keeps the
/// vector's memory allocated. A copy of the plain `View`, like a pointer, does neither.
///
/// While a view of the host outlives its guard, writes on the device are refused, and so are reads there if
/// the view can write. For a view of the device, see `dual_vector`; its stream need not outlive it.
template <class View>
class tracked_view : public View {
 public:
  /// Internal: a guard makes one.
  tracked_view(const View& view, std::shared_ptr<void> token) noexcept
      : View(view), token_(std::move(token)) {}

  /// Copies are tracked too, except on the device.
  RESIDUA_HOST_DEVICE tracked_view(const tracked_view& other) noexcept
      : View(static_cast<const View&>(other)) {
#ifndef __CUDA_ARCH__
    std::construct_at(&token_, other.token_);
#endif
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment, cert-oop54-cpp): both parts handle it.
  RESIDUA_HOST_DEVICE tracked_view& operator=(const tracked_view& other) noexcept {
    View::operator=(other);
#ifndef __CUDA_ARCH__
    token_ = other.token_;
#endif
    return *this;
  }

  /// For a part of the same elements, as in `p = p.first(n)`.
  RESIDUA_HOST_DEVICE tracked_view& operator=(const View& part) noexcept {
    View::operator=(part);
    return *this;
  }

  RESIDUA_HOST_DEVICE ~tracked_view() {
#ifndef __CUDA_ARCH__
    std::destroy_at(&token_);
#endif
  }

 private:
  union {  // So that device code neither constructs nor destroys it.
    std::shared_ptr<void> token_;
  };
};

}  // namespace residua
