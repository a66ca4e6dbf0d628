// A preconditioner whose type is chosen at run time.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <memory>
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
  struct elements {
    const T* data;
    RESIDUA_HOST_DEVICE T operator[](std::size_t j) const { return load_one(data + j); }
  };

  Rows M;
  elements x;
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
    held_->refresh(stream_of(detail::side_of(side)));
  }

  /// y = M x
  void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, host_t side) const {
    held_->apply(x, y, stream_of(side), {});
  }
  void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, cuda::stream_ref side,
             gate entry = {}) const {
    held_->apply(x, y, stream_of(side), entry);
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
    return held_->open(stream_of(detail::side_of(side)));
  }

 private:
  /// On the host, the stream means nothing.
  struct erased {
    erased() = default;
    erased(const erased&) = delete;
    erased& operator=(const erased&) = delete;
    virtual ~erased() = default;

    virtual void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y,
                       cuda::stream_ref stream, gate entry) const = 0;
    virtual void refresh(cuda::stream_ref stream) = 0;
    [[nodiscard]] virtual std::shared_ptr<const void> open(cuda::stream_ref stream) const = 0;
    [[nodiscard]] virtual std::string explain() const = 0;
    [[nodiscard]] virtual bool needs_one_sign() const = 0;
  };

  template <class Preconditioner, class Side>
  class holder final : public erased {
    static constexpr bool is_on_host = std::is_same_v<Side, host_t>;

   public:
    explicit holder(Preconditioner M) : M_(std::move(M)) {}

    void apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y,
               [[maybe_unused]] cuda::stream_ref stream, [[maybe_unused]] gate entry) const override {
      if constexpr (row_operator<Preconditioner>) {
        if (x.size() != M_.rows() || y.size() != M_.rows())
          throw usage_error("any_preconditioner: x and y must have " + std::to_string(M_.rows()) +
                            " elements");
        using product = detail::multiply_rows<value_type, detail::view_t<Preconditioner>>;
        for_each_index(side_for(stream), y.size(), product{detail::view_of(M_), {x.data()}, y.data()}, entry);
      } else if constexpr (is_on_host) {
        M_.apply(x, y, host);
      } else {
        M_.apply(x, y, stream, entry);
      }
    }

    void refresh([[maybe_unused]] cuda::stream_ref stream) override {
      if constexpr (requires { M_.refresh(side_for(stream)); }) {
        M_.refresh(side_for(stream));
      } else {
        throw usage_error("any_preconditioner: what it holds has no refresh");
      }
    }

    [[nodiscard]] std::shared_ptr<const void> open(cuda::stream_ref stream) const override {
      using opened = decltype(program::detail::open_operator({}, M_, side_for(stream)));
      // NOLINTNEXTLINE(modernize-make-shared): what an operator holds need not be movable.
      return std::shared_ptr<const opened>(
          new opened(program::detail::open_operator("M", M_, side_for(stream))));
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
    static Side side_for([[maybe_unused]] cuda::stream_ref stream) {
      if constexpr (is_on_host) {
        return host;
      } else {
        return stream;
      }
    }

    Preconditioner M_;
  };

  template <class Side>
  [[nodiscard]] cuda::stream_ref stream_of(Side side) const {
    detail::require_side("the preconditioner", side_, side);
    if constexpr (std::is_same_v<Side, host_t>) {
      return cudaStream_t{};
    } else {
      return side;
    }
  }

  std::shared_ptr<erased> held_;
  std::size_t order_;
  backend side_;
};

template <class Preconditioner, class Side>
any_preconditioner(const Preconditioner&, const Side&)
    -> any_preconditioner<typename Preconditioner::value_type>;

}  // namespace residua
