// A preconditioner whose type is chosen at run time.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/operator.hpp>
#include <residua/runtime/detail/call_side.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/gate.hpp>

namespace residua {
namespace detail {

template <class T, class Rows>
struct multiply_rows {
  Rows M;
  array_vector<T> x;
  T* y;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { store_one(y + i, convert<T>(M.row(i, x))); }
};

}  // namespace detail

/// Holds a copy of a `jacobi`, a `block_jacobi`, a `multigrid` or one of your own, so that one compiled
/// solver serves them all. It is an enqueued operator: that rules out the persistent lowering, and costs a
/// row operator two more kernels an iteration. Copies share what they hold.
template <number T>
class any_preconditioner {
 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;

  /// M is a row operator, or an enqueued one that on the device takes a gate. Only this needs nvcc there.
  template <class Preconditioner, class Side>
  any_preconditioner(const Preconditioner& M, const Side& side)
      : held_(std::make_shared<holder<Preconditioner, detail::side_t<Side>>>(M)),
        order_(M.rows()),
        side_(detail::backend_of(side)) {}

  /// Calls `M.refresh(side)`. Throws `usage_error` if M has none.
  template <class Side>
  void refresh(const Side& side) {
    const detail::call_side call(side);
    held_->refresh(own_stream(detail::side_of(side)));
  }

  /// y = M x
  void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, host_t side) const {
    held_->apply(x, y, own_stream(side), {});
  }
  void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, cuda::stream_ref side,
             gate entry = {}) const {
    held_->apply(x, y, own_stream(side), entry);
  }

  /// Those of M.
  [[nodiscard]] std::size_t rows() const noexcept { return order_; }
  [[nodiscard]] std::size_t columns() const noexcept { return order_; }
  [[nodiscard]] std::string explain() const { return held_->explain(); }

  /// Internal, like the next: as for `multigrid`.
  [[nodiscard]] bool needs_one_sign() const { return held_->needs_one_sign(); }
  /// See <residua/program/operator.hpp>.
  template <class Side>
  [[nodiscard]] std::shared_ptr<const void> open(Side side) const {
    return held_->open(own_stream(detail::side_of(side)));
  }

 private:
  using stream = std::optional<cuda::stream_ref>;

  struct erased {
    erased() = default;
    erased(const erased&) = delete;
    erased& operator=(const erased&) = delete;
    virtual ~erased() = default;

    virtual void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, stream on,
                       gate entry) const = 0;
    virtual void refresh(stream on) = 0;
    [[nodiscard]] virtual std::shared_ptr<const void> open(stream on) const = 0;
    [[nodiscard]] virtual std::string explain() const = 0;
    [[nodiscard]] virtual bool needs_one_sign() const = 0;
  };

  template <class Preconditioner, class Side>
  class holder final : public erased {
   public:
    explicit holder(Preconditioner M) : M_(std::move(M)) {}

    void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, stream on,
               [[maybe_unused]] gate entry) const override {
      const auto side = detail::side_for<Side>(on);
      if constexpr (row_operator<Preconditioner>) {
        if (x.size() != M_.rows() || y.size() != M_.rows())
          throw usage_error("any_preconditioner: x and y must have " + std::to_string(M_.rows()) +
                            " elements");
        using product = detail::multiply_rows<value_type, detail::view_t<Preconditioner>>;
        for_each_index(side, y.size(), product{detail::view_of(M_), {x.data()}, y.data()}, entry);
      } else if constexpr (std::is_same_v<Side, host_t>) {
        M_.apply(x, y, side);
      } else {
        M_.apply(x, y, side, entry);
      }
    }

    void refresh([[maybe_unused]] stream on) override {
      if constexpr (requires(Side side) { M_.refresh(side); }) {
        M_.refresh(detail::side_for<Side>(on));
      } else {
        throw usage_error("any_preconditioner: what it holds has no refresh");
      }
    }

    [[nodiscard]] std::shared_ptr<const void> open(stream on) const override {
      const auto side = detail::side_for<Side>(on);
      // NOLINTNEXTLINE(modernize-make-shared): what an operator holds need not be movable.
      return std::shared_ptr<const void>(new auto(program::detail::open_operator("M", M_, side)));
    }

    [[nodiscard]] std::string explain() const override {
      return program::detail::list_operator<Side>({}, M_).explanation;
    }

    [[nodiscard]] bool needs_one_sign() const override {
      if constexpr (requires { M_.needs_one_sign(); }) {
        return M_.needs_one_sign();
      } else {
        return false;
      }
    }

   private:
    Preconditioner M_;
  };

  template <class Side>
  [[nodiscard]] stream own_stream(const Side& side) const {
    detail::require_side("the preconditioner", side_, side);
    return detail::stream_of(side);
  }

  std::shared_ptr<erased> held_;
  std::size_t order_;
  backend side_;
};

template <class Preconditioner, class Side>
any_preconditioner(const Preconditioner&, const Side&)
    -> any_preconditioner<typename Preconditioner::value_type>;

}  // namespace residua
