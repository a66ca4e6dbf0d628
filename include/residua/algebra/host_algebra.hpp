// The vector algebra on the host.
#pragma once

#include <residua/algebra/basic_algebra.hpp>
#include <residua/algebra/detail/host_task_executor.hpp>

namespace residua {

/// Works on the calling thread, on host memory and on the host side of dual vectors. It holds nothing, and
/// makes no CUDA call unless a dual vector has a device side.
class host_algebra : public basic_algebra<detail::host_task_executor<>> {
 public:
  host_algebra() = default;  // Not an aggregate, whose braces could not reach the protected constructor.
  /// For code that is given a side: `on_host{}` or `host`.
  explicit host_algebra(host_t /*side*/) {}
};

}  // namespace residua
