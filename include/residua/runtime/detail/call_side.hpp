// The side of one call of a plan, however the caller spells it.
#pragma once

#include <concepts>
#include <cuda/stream_ref>
#include <exception>
#include <optional>
#include <string>
#include <utility>

#include <residua/runtime/backend.hpp>
#include <residua/runtime/side.hpp>

namespace residua::detail {

/// What loops, copies and guards take: `host_t` or `cuda::stream_ref`.
constexpr host_t side_of(host_t side) { return side; }
constexpr cuda::stream_ref side_of(cuda::stream_ref side) { return side; }
template <class Given>
using side_t = decltype(side_of(std::declval<const Given&>()));

/// A side as a virtual function takes it: its stream, or none for the host.
constexpr std::optional<cuda::stream_ref> stream_of(host_t /*side*/) { return std::nullopt; }
constexpr std::optional<cuda::stream_ref> stream_of(cuda::stream_ref side) { return side; }

/// The inverse of `stream_of`.
template <class Side>
Side side_for([[maybe_unused]] std::optional<cuda::stream_ref> stream) {
  if constexpr (std::same_as<Side, host_t>) {
    return host;
  } else {
    return stream.value_or(cudaStream_t{});
  }
}

/// What allocation takes.
constexpr on_host in_full(on_host side) { return side; }
constexpr on_host in_full(host_t /*side*/) { return {}; }
constexpr on_device in_full(const on_device& side) { return side; }
constexpr on_device in_full(optional_stream stream) { return {stream}; }

constexpr backend backend_of(host_t /*side*/) { return backend::cpu; }
constexpr backend backend_of(cuda::stream_ref /*side*/) { return backend::gpu; }

/// Refuses to use on one side what was built on the other.
template <class Side>
void require_side(const std::string& what, backend built_for, const Side& side) {
  if (built_for == backend_of(side)) return;
  throw usage_error(what + " was built for the " + (built_for == backend::cpu ? "host" : "device") +
                    ", and cannot run on the " + (built_for == backend::cpu ? "device" : "host"));
}

/// A parameter, or a local, that lasts for one call. Every spelling of `Side` converts to it. It serves as
/// that `Side`, leads a `buffer` to the memory resource, and makes the two waits of a call without a stream.
template <class Side>
class call_side : public Side {
 public:
  template <class Given>
    requires std::same_as<side_t<Given>, Side>
  call_side(const Given& given) : Side(side_of(given)), full_(in_full(given)) {
    wait();
  }
  call_side(const call_side&) = delete;
  call_side& operator=(const call_side&) = delete;
  ~call_side() noexcept(false) {
    if (std::uncaught_exceptions() == exceptions_) wait();
  }

  friend auto in_full(const call_side& side) { return side.full_; }

 private:
  void wait() const {
    if constexpr (!std::same_as<Side, host_t>) wait_unless_named(full_.stream);
  }

  std::conditional_t<std::same_as<Side, host_t>, on_host, on_device> full_;
  int exceptions_ = std::uncaught_exceptions();
};

template <class Given>
call_side(const Given&) -> call_side<side_t<Given>>;

}  // namespace residua::detail
