// The lowering over ranks. The host of each rank runs the program's loops and scalar steps, and has its side
// do each pass over the rank's own elements. All ranks add the ranks' sums in rank order. So they have the
// same scalars to the last bit, and take the same branches.
//
// `Passes` is `host_passes` or `kernel_passes`:
//
//   side(), explain(), bytes()
//   enter()                              before a launch, which it may refuse
//   packed(), received()                 the memory of the halo, as MPI sees it
//   run(ready, pass, where)              the elements of a pass, and their totals
//   run_product(A, pass, where, halo)    the same for a product with the distributed matrix
//   store(to, value)                     into the memory of the side
//   wait()                               until the side is idle
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/distributed/detail/rank_part.hpp>
#include <residua/program/compiled.hpp>

namespace residua::program::detail {

/// A rank that fails within a launch does no more work, but takes part in the exchanges that the others
/// expect, up to the next sum. That tells them.
class kept_failure {
 public:
  template <class Work>
  void unless_failed(const Work& work) noexcept {
    try {
      if (!first_) work();
    } catch (...) {
      first_ = std::current_exception();
    }
  }
  [[nodiscard]] const std::exception_ptr& first() const noexcept { return first_; }

 private:
  std::exception_ptr first_;
};

template <class Totals>
struct rank_totals {
  Totals totals;
  bool failed;
};

/// The scalars are on the host, but the logs lie on the side of the passes.
template <class Memory, class Passes>
struct rank_scope : step_scope<Memory> {
  Passes& passes;
  kept_failure& failure;

  template <class Symbol>
  RESIDUA_HOST_DEVICE void log([[maybe_unused]] Symbol symbol, [[maybe_unused]] std::size_t position,
                               [[maybe_unused]] value_t<Symbol> value) const {
#ifndef __CUDA_ARCH__
    store(this->where[symbol].data + position, value);
#endif
  }

 private:
  template <class T>
  void store(T* to, T value) const {
    residua::detail::clear_result_padding(&value);
    failure.unless_failed([&] { passes.store(to, value); });
  }
};

template <class Pass, class Operators>
concept reads_ghosts = std::remove_cvref_t<decltype(get<typename Pass::product_type::matrix>(
    std::declval<Operators&>()))>::residua_has_coupling;

template <class Program, class Operators, class Passes>
class rank_executor : public executor<Program> {
  using memory_type = memory<bindings<Program, Operators>, state<Program>>;

 public:
  template <class T, class Machine>
  rank_executor(prepared<Program, Operators> ready, const residua::detail::rank_part<T>& part,
                Machine machine)
      : ranks_(part.ranks),
        ready_(std::move(ready)),
        passes_(ready_, part, std::move(machine)),
        halo_(ranks_, part.halo, passes_.packed(), passes_.received()),
        gathered_(static_cast<std::size_t>(ranks_.size()) * largest_rank_totals(), host),
        summary_{lowering::host,
                 "Lowering: over " + std::to_string(ranks_.size()) + " MPI ranks, of which this is rank " +
                     std::to_string(ranks_.rank()) + ". " + passes_.explain() + "\n" +
                     explain_operators(ready_.listed_operators()),
                 passes_.bytes()} {}

  [[nodiscard]] const plan_summary& summary() const override { return summary_; }
  [[nodiscard]] std::vector<state<Program>> fetch() const override { return {last_}; }

  [[nodiscard]] std::optional<cuda::stream_ref> stream() const override {
    return residua::detail::stream_of(passes_.side());
  }

  /// Collective, and to be called within `together`. The parameters must be the same on every rank.
  std::optional<state<Program>> launch(const arguments<Program>& given, std::uint64_t number) override {
    passes_.enter();
    [[maybe_unused]] const auto held = ready_.open_operators(passes_.side());
    const auto opened = given.open(passes_.side());
    ranks_.roll_call();

    last_ = opened.initial;
    last_.launch = number;
    const memory_type where{ready_.fixed, last_};
    kept_failure failure;
    auto run_pass = [&](const auto& stage) { return run(stage, where, failure); };
    interpret(ready_.text, rank_scope<memory_type, Passes>{{where, true}, passes_, failure}, run_pass);
    if (failure.first()) std::rethrow_exception(failure.first());
    passes_.wait();
    return last_;
  }

 private:
  template <class Pass>
  totals_t<Pass> run(const Pass& stage, const memory_type& where, kept_failure& failure) {
    totals_t<Pass> own{};
    if constexpr (reads_ghosts<Pass, Operators>) {
      static_assert(is_vector<decltype(stage.product.operand)>, "the halo is packed from a plain vector");
      const auto& A = get<typename Pass::product_type::matrix>(ready_.operators);
      halo_.fall_due();
      failure.unless_failed([&] { own = passes_.run_product(A, stage, where, halo_); });
      halo_.finish();
    } else if constexpr (Pass::has_elements) {
      failure.unless_failed([&] { own = passes_.run(ready_, stage, where); });
    }
    if constexpr (has_sums<Pass>) {
      return sum_over_ranks(own, failure.first());
    } else {
      return own;
    }
  }

  // MPI_Allreduce may add in any order, and in another on each rank.
  template <class Totals>
  Totals sum_over_ranks(const Totals& own, const std::exception_ptr& failure) {
    const rank_totals<Totals> sent{own, failure != nullptr};
    MPI_Allgather(&sent, sizeof sent, MPI_BYTE, gathered_.data(), sizeof sent, MPI_BYTE, ranks_.handle());
    const auto* const all = reinterpret_cast<const rank_totals<Totals>*>(gathered_.data());
    Totals total{};
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      if (all[rank].failed) ranks_.roll_call(failure);  // It throws.
      total = total + all[rank].totals;
    }
    return total;
  }

  [[nodiscard]] std::size_t largest_rank_totals() const {
    std::size_t bytes = 0;
    for_each_pass(ready_.text, [&]<class Pass>(const Pass& /*stage*/) {
      bytes = std::max(bytes, sizeof(rank_totals<totals_t<Pass>>));
    });
    return bytes;
  }

  communicator ranks_;
  prepared<Program, Operators> ready_;  // Its operators keep the matrix, and so the plan of the halo.
  Passes passes_;
  residua::detail::halo_exchange halo_;
  residua::detail::buffer<std::byte> gathered_;
  plan_summary summary_;
  state<Program> last_{};
};

/// An argument of `compile`, with a distributed matrix replaced by this rank's operator.
template <class Symbol, class V>
auto for_this_rank(const argument<Symbol, V>& given) {
  if constexpr (requires { given.value.rank_operator(); }) {
    return argument<Symbol, decltype(given.value.rank_operator())>{given.value.rank_operator()};
  } else {
    return given;
  }
}

/// `Passes` is built from `machine`, and works on `side`.
template <class Passes, class Program, class T, class Machine, class Side, class... Arguments>
compiled<Program> compile_over_ranks(const Program& text, const residua::detail::rank_part<T>& part,
                                     Machine machine, Side side, const Arguments&... given) {
  arguments<Program> bound;
  auto ready = prepare(text, side, bound, for_this_rank(given)...);
  using lowered = rank_executor<Program, decltype(ready.operators), Passes>;
  return {std::make_shared<lowered>(std::move(ready), part, std::move(machine)), bound};
}

}  // namespace residua::program::detail

namespace residua::detail {

/// The target of a program over ranks. Each side has an overload of `compile` for it.
template <class Target, class T>
struct over_ranks : Target {
  const rank_part<T>* part;
};

}  // namespace residua::detail
