// The passes of rank_executor.hpp on the CPU. On one rank they give the bits of the host lowering.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>

#include <residua/distributed/detail/rank_executor.hpp>
#include <residua/program/detail/lowering/host_executor.hpp>
#include <residua/runtime/detail/cancellation.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::program::detail {

template <class T>
class host_passes {
 public:
  /// Points `ready` to its scratch.
  template <class Prepared>
  host_passes(Prepared& ready, const residua::detail::rank_part<T>& part, const on_host& side)
      : side_(side),
        scratch_(scratch_bytes(ready.fixed.scratch), side),
        partials_(chunk_sum_bytes(ready.text), side),
        kept_sums_(part.kept_sum_bytes(), side),
        packed_(part.packed_rows.size(), side),
        ghosts_(part.split.ghosts.size(), side) {
    place_scratch(ready.fixed.scratch, scratch_.data());
  }

  [[nodiscard]] static host_t side() { return host; }
  [[nodiscard]] static std::string explain() { return "Its passes are loops on the CPU."; }
  [[nodiscard]] std::size_t bytes() const {
    return scratch_.bytes() + partials_.bytes() + kept_sums_.bytes() + packed_.bytes() + ghosts_.bytes();
  }
  [[nodiscard]] T* packed() const { return packed_.data(); }
  [[nodiscard]] T* received() const { return ghosts_.data(); }
  static void enter() {}
  static void wait() {}

  template <class Value>
  static void store(Value* to, const Value& value) {
    *to = value;
  }

  template <class Prepared, class Pass, class Memory>
  totals_t<Pass> run(const Prepared& ready, const Pass& stage, const Memory& where) {
    residua::detail::throw_if_cancelled(side_);
    return run_on_host(ready, stage, where, partials_.data());
  }

  template <class Operator, class Pass, class Memory>
  totals_t<Pass> run_product(const Operator& A, const Pass& stage, const Memory& where,
                             residua::detail::halo_exchange& halo) {
    using totals = totals_t<Pass>;
    residua::detail::for_each_index(host, packed_.size(),
                                    residua::detail::pack_element<T>{where[stage.product.operand].data,
                                                                     A.part->packed_rows.data(), packed()});
    halo.start();

    const auto boundary = A.boundary(ghosts_.data(), kept_sums_.data());
    const auto by_block = [&, caller = std::this_thread::get_id()](std::size_t first, std::size_t end) {
      if (first % rows_between_polls == chunk_length && std::this_thread::get_id() == caller) halo.poll();
      if (!has_boundary(*A.part, first, end)) return run_chunk(stage, where, first, end);
      return run_rows(stage, where, first, end, [boundary](const auto& work, std::size_t i) {
        boundary.finish_or_keep(work, i, work.matrix().row(i, work.operand()));
      });
    };
    const auto by_coupling = [&](std::size_t first, std::size_t end) {
      return run_rows(stage, where, first, end, [boundary](const auto& work, std::size_t k) {
        boundary.finish(work, k, boundary.coupling.row(k, boundary.ghosts));
      });
    };

    const auto inner = sum_by_chunks<totals>(stage.length, partials_.data(), by_block);
    halo.finish();
    return inner + sum_by_chunks<totals>(boundary.count(), partials_.data(), by_coupling);
  }

 private:
  static constexpr std::size_t rows_between_polls = 4 * chunk_length;

  static bool has_boundary(const residua::detail::rank_part<T>& part, std::size_t first, std::size_t end) {
    const auto next =
        std::ranges::lower_bound(part.split.boundary, static_cast<residua::detail::local_index>(first));
    return next != part.split.boundary.end() && std::cmp_less(*next, end);
  }

  /// As `run_chunk`, whose copies keep the scalars and the sums in registers, with `each(work, i)` for a row.
  template <class Pass, class Bindings, class State, class Each>
  static totals_t<Pass> run_rows(const Pass& stage, const memory<Bindings, State>& where, std::size_t first,
                                 std::size_t end, Each each) {
    totals_t<Pass> partial{};
    const Bindings fixed = where.fixed;
    State values = where.changing;
    const memory<Bindings, State> own{fixed, values};
    const element_work work(stage, own, partial);
    for (std::size_t i = first; i < end; ++i) each(work, i);
    return totals_t<Pass>{} + partial;
  }

  on_host side_;
  residua::detail::buffer<std::byte> scratch_;
  residua::detail::buffer<std::byte> partials_;
  residua::detail::buffer<std::byte> kept_sums_;
  residua::detail::buffer<T> packed_;
  residua::detail::buffer<T> ghosts_;
};

}  // namespace residua::program::detail

namespace residua::detail {

template <class Program, class T, class... Arguments>
program::compiled<Program> compile(const Program& text, const over_ranks<on_host, T>& target,
                                   const Arguments&... given) {
  return program::detail::compile_over_ranks<program::detail::host_passes<T>>(
      text, *target.part, on_host(target), host, given...);
}

}  // namespace residua::detail
