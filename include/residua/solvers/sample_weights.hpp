// The weights of a least-squares problem.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/number.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/error.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua {
namespace detail {

template <class Real>
struct is_bad_weight {
  const Real* weights;
  RESIDUA_HOST_DEVICE bool operator()(std::size_t i) const {
    return weights[i] < 0 || !is_finite(weights[i]);
  }
};

template <class Real>
struct weight_rows {
  const Real* weights;  ///< Null for weights of 1.
  std::size_t period;

  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE T times(std::size_t i, T value) const {
    if (weights == nullptr) return value;
    const Real weight = weights[i % period];
    // It may have changed since it was checked, and CG would find a saddle as good as a minimum.
    return (weight >= 0 ? weight : Real{limits<Real>::nan}) * value;
  }
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto row(std::size_t i, const X& x) const {
    return times(i, x[i]);
  }
};

}  // namespace detail

/// One weight for each sample, in the caller's memory, where they may change between solves. If the data are
/// longer, as with several coils, the weights repeat.
template <real_number Real>
class sample_weights {
 public:
  /// Weights of 1.
  sample_weights() = default;

  /// `weights` is a dual vector or a span on `side`. Waits for the stream. Throws `usage_error`, naming the
  /// sample, for a weight that is negative or not finite.
  template <detail::operand_of<Real> V, class Side>
  sample_weights(const V& weights, const Side& side) : memory_(weights), side_(detail::backend_of(side)) {
    if (size() == 0) throw usage_error("sample_weights: there are none");
    const detail::call_side call(side);
    const auto opened = open(detail::side_of(side));
    address_ = opened.template as<const Real>().data();
    const std::size_t bad = find_first_index(in_full(call), size(), detail::is_bad_weight<Real>{address_});
    if (bad < size())
      throw usage_error("sample_weights: weight " + std::to_string(bad) + " is negative or not finite");
  }

  /// A temporary that owns its elements would be gone before the solve.
  template <class V, class Side>
    requires(!detail::outlives_call<V>)
  sample_weights(V&& temporary, const Side& side) = delete;

  /// The number of weights, or 0 for weights of 1.
  [[nodiscard]] std::size_t size() const noexcept { return memory_ ? memory_->size() : 0; }

  /// Internal, like `open`: see <residua/program/operator.hpp>.
  [[nodiscard]] detail::weight_rows<Real> view() const { return {address_, size()}; }
  template <class Side>
  [[nodiscard]] detail::opened_vector<Side> open(Side side) const {
    if (!memory_) return {};
    detail::require_side("sample_weights", side_, side);
    return memory_->open("sample_weights: the array", side);
  }

 private:
  std::optional<detail::borrowed_vector> memory_;
  backend side_ = backend::cpu;
  const Real* address_ = nullptr;
};

template <class V, class Side>
sample_weights(const V&, Side) -> sample_weights<detail::element_t<V>>;

}  // namespace residua
