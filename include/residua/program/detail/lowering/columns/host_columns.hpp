// The host lowering of several columns. They go through the program in lockstep: a `when` or a loop runs
// while any column wants it, for those that do. Each sums in the order that it would alone.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include <residua/program/detail/lowering/columns/column_pack.hpp>
#include <residua/program/detail/lowering/columns/columns.hpp>
#include <residua/program/detail/lowering/host_executor.hpp>

namespace residua::program::detail {

/// The operand of a product in each of a few columns.
template <class Work, class T, unsigned Width>
struct packed_operands {
  static constexpr unsigned packed_columns = Width;
  const Work (&work)[Width];

  RESIDUA_HOST_DEVICE auto operator[](std::size_t j) const {
    return at(j, std::make_index_sequence<Width>{});
  }

 private:
  template <std::size_t... C>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto at(std::size_t j, std::index_sequence<C...> /*columns*/) const {
    return residua::detail::column_pack<T, Width>{{static_cast<T>(work[C].operand()[j])...}};
  }
};

template <class Program, class Operators>
class host_columns_executor : public host_executor<Program, Operators> {
  using base = host_executor<Program, Operators>;
  using bindings_type = typename base::bindings_type;
  using memory_type = typename base::memory_type;

 public:
  host_columns_executor(prepared<Program, Operators> ready, on_host target)
      : base(std::move(ready), target), columns_(this->plan().columns), order_(columns_.size()) {
    fixed_.reserve(columns_.size());
  }

  [[nodiscard]] std::vector<state<Program>> fetch() const override {
    const std::scoped_lock turn(this->running_);
    std::vector<state<Program>> states;
    states.reserve(columns_.size());
    for (const column& each : columns_) states.push_back(each.values);
    return states;
  }

 private:
  struct column {
    const bindings_type* fixed;
    state<Program> values;
    std::byte* chunk_sums;

    [[nodiscard]] memory_type where() { return {*fixed, values}; }
  };
  using column_list = std::span<column*>;

  /// More would leave their sums and addresses too few registers.
  static constexpr std::size_t columns_to_a_row = 4;

  void run_from(const state<Program>& initial) override {
    const std::size_t count = columns_.size();
    const bindings_type& first = this->plan().fixed;
    fixed_.clear();  // The operators may have been rebound.
    for (std::size_t c = 0; c < count; ++c) {
      column& each = columns_[c];
      advance_scratch(fixed_.emplace_back(first).scratch, c * column_stride(scratch_bytes(first.scratch)));
      each.fixed = &fixed_.back();
      each.values = state_of_column(initial, c, count);
      each.chunk_sums = this->partials_.data() + c * column_stride(chunk_sum_bytes(this->plan().text));
      order_[c] = &each;
    }
    run<false>(this->plan().text, order_);
  }

  /// As `interpret`. It may reorder `running`.
  template <bool Together, class Part>
  void run([[maybe_unused]] const Part& part, [[maybe_unused]] column_list running) {
    if constexpr (is_pass<Part>) {
      run_pass<Together>(part, running);
    } else if constexpr (is_list<Part>) {
      run<Together>(part.stages, running);
    } else if constexpr (is_optional<Part>) {
      part.included ? run<Together>(part.body, running) : run<Together>(part.others, running);
    } else if constexpr (is_loop<Part>) {
      for (bool entering = true;; entering = false) {
        std::size_t staying = 0;
        for (column*& each : running) {
          const memory_type where = each->where();
          const step_scope<memory_type> scope{where, true};
          if (part.test.proceeds(scope, entering)) std::swap(each, running[staying++]);
        }
        if (staying == 0) return;
        running = running.first(staying);
        run<Together || innermost_loop<Part>>(part.body, running);
      }
    } else if constexpr (!Part::empty) {
      run<Together>(part.first, running);
      run<Together>(part.rest, running);
    }
  }

  template <bool Together, class Pass>
  void run_pass(const Pass& stage, column_list running) {
    constexpr bool shares = Together && Pass::has_elements && !enqueues<Pass, bindings_type>;
    if constexpr (shares) sum_chunks(stage, running);
    for (column* each : running) {
      const memory_type where = each->where();
      const step_scope<memory_type> scope{where, true};
      if constexpr (shares) {
        finish_pass(stage, scope, add_chunks<totals_t<Pass>>(stage.length, each->chunk_sums));
      } else {
        finish_pass(stage, scope, base::run(stage, where));
      }
    }
  }

  /// Takes each chunk through all the columns, while the operators' part of it is in the cache.
  template <class Pass>
  void sum_chunks(const Pass& stage, column_list running) {
    residua::detail::throw_if_cancelled(this->side_);
    for_each_chunk(stage.length, [&](std::size_t chunk, std::size_t first, std::size_t end) {
      const auto keep = [chunk](column* each, const totals_t<Pass>& partial) {
        new (reinterpret_cast<totals_t<Pass>*>(each->chunk_sums) + chunk) totals_t<Pass>(partial);
      };
      column_list left = running;
      if constexpr (shares_rows<Pass, bindings_type>) {
        for (; left.size() >= columns_to_a_row; left = left.subspan(columns_to_a_row)) {
          const auto partials =
              run_rows(stage, left, first, end, std::make_index_sequence<columns_to_a_row>{});
          for (std::size_t c = 0; c < columns_to_a_row; ++c) keep(left[c], partials[c]);
        }
      }
      for (column* each : left) keep(each, run_chunk(stage, each->where(), first, end));
    });
  }

  /// As `run_chunk` for the first few columns, which share each entry of a row while it is in a register.
  template <class Pass, std::size_t... C>
  static auto run_rows(const Pass& stage, column_list some, std::size_t first, std::size_t end,
                       std::index_sequence<C...> /*columns*/) {
    using work_type = element_work<Pass, bindings_type, state<Program>>;
    const std::array<bindings_type, sizeof...(C)> fixed{*some[C]->fixed...};
    const std::array<memory_type, sizeof...(C)> where{memory_type{fixed[C], some[C]->values}...};
    std::array<totals_t<Pass>, sizeof...(C)> partials{};
    const work_type work[]{work_type(stage, where[C], partials[C])...};
    const packed_operands<work_type, value_t<typename Pass::product_type::matrix>, sizeof...(C)> x{work};
    for (std::size_t i = first; i < end; ++i) {
      const auto products = work[0].matrix().row(i, x);
      (work[C].store(i, work[C].compute(i, products.of[C])), ...);
    }
    return decltype(partials){(totals_t<Pass>{} + partials[C])...};
  }

  std::vector<bindings_type> fixed_;
  std::vector<column> columns_;
  std::vector<column*> order_;
};

}  // namespace residua::program::detail
