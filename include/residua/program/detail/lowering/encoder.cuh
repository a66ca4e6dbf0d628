// Turns a program into kernels, one per pass. A recorder takes them:
//
//   launch(work, threads, pass, prefix)   a kernel that can keep that many threads busy
//   stream(), note_operator(name)         where an enqueued operator goes, and that one went
//   new_flag(), repeat(flag, body)        a WHILE node, whose kernels `body()` records
//
// The loops cut a program into runs of passes, numbered in the order of the text. The state holds the number
// of the run that is next, and a gated kernel works only if that is its own. So any number of copies of a
// loop's body may follow each other, and an inner loop that outlasts its copies resumes in the next copy of
// the outer.
//
// Several columns have a state each, so the gates are also their masks: a WHILE node goes on while any column
// is within its loop, which a vote finds. They need two more functions of the recorder:
//
//   blocks_for<Work>(threads)                   the grid that `launch` would choose
//   launch_blocks(work, blocks, pass, prefix)   a kernel with that grid
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/program/detail/lowering/columns/column_work.cuh>
#include <residua/program/detail/lowering/columns/pack_work.cuh>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/detail/lowering/pass_work.cuh>
#include <residua/program/detail/lowering/workspace.cuh>
#include <residua/runtime/gate.hpp>

namespace residua::program::detail {

/// Only with `InColumns` may there be several, and are their kernels instantiated.
template <class Program, class Operators, class Recorder, bool InColumns = false>
class encoder {
  using bindings_type = bindings<Program, Operators>;
  using state_type = state<Program>;

 public:
  encoder(const prepared<Program, Operators>& ready, const workspace<Program>& memory, loop_plan plan,
          Recorder& out)
      : ready_(ready), memory_(memory), plan_(plan), out_(out) {}

  void run() { encode_all(flattened(ready_.text), place<false>{0, true, true}, no_branch{}); }

  /// One pass, with no gate and nothing after it.
  template <class Pass>
  void run_alone(const Pass& stage) {
    encode_pass(stage, place<false>{}, no_branch{});
  }

 private:
  template <bool Together>  // Whether the columns share the kernels there.
  struct place {
    std::uint32_t position;
    bool outermost;
    bool last_copy;  ///< Nothing after this can resume a loop.
  };

  // A loop's test goes at the end of the kernel before it, where there is one. `next` follows the last stage.
  template <bool Together, class Chain, class Branch>
  void encode_all([[maybe_unused]] const Chain& stages, place<Together> at, const Branch& next) {
    if constexpr (Chain::empty) {
      if constexpr (!std::is_same_v<Branch, no_branch>) encode_pass(step(), at, next);
    } else if constexpr (is_loop<decltype(stages.first)>) {
      encode_loop(step(), stages, at, next);
    } else if constexpr (is_optional<decltype(stages.first)>) {
      if constexpr (decltype(stages.rest)::empty) {
        encode_optional(stages.first, at, next);
      } else {
        encode_optional(stages.first, at, no_branch{});
        encode_all(stages.rest, at, next);
      }
    } else if constexpr (decltype(stages.rest)::empty) {
      encode_pass(stages.first, at, next);
    } else if constexpr (is_loop<decltype(stages.rest.first)>) {
      encode_loop(stages.first, stages.rest, at, next);
    } else {
      encode_pass(stages.first, at, no_branch{});
      encode_all(stages.rest, at, next);
    }
  }

  template <bool Together, class Optional, class Branch>
  void encode_optional(const Optional& stages, place<Together> at, const Branch& next) {
    stages.included ? encode_all(stages.body.stages, at, next) : encode_all(stages.others.stages, at, next);
  }

  // `stages` starts with the loop.
  template <bool Together, class Pass, class Chain, class Branch>
  void encode_loop(const Pass& before, const Chain& stages, place<Together> at, const Branch& next) {
    using loop_type = decltype(stages.first);
    const std::uint32_t inside = at.position + 1;
    const std::uint32_t outside = at.position + 2 * loop_type::loops;
    const loop_flag flag = plan_.while_nodes ? out_.new_flag() : loop_flag{};
    const auto test = [&](bool entering, bool last_chance) {
      return branch<decltype(loop_type::test)>{
          stages.first.test, entering, last_chance, inside, outside, in_lockstep() ? loop_flag{} : flag};
    };
    const auto set_flag = [&] {
      if (plan_.while_nodes && in_lockstep())
        vote(memory_.shared_state(), memory_.layout().count, inside, flag);
    };
    encode_pass(before, at, test(true, false));
    set_flag();

    constexpr bool repeats = decltype(loop_type::test)::repeats;
    // A closed gate must not skip the kernel that sets the flag of a WHILE node, even that of a `when`.
    const bool innermost = plan_.while_nodes ? loop_type::loops == 1 : !decltype(loop_type::body)::repeats;
    const std::uint32_t copies = repeats ? plan_.copies(at.outermost, innermost) : 1;
    using inner_place = place<Together || (InColumns && innermost_loop<loop_type>)>;
    const auto encode_copies = [&] {
      for (std::uint32_t copy = 1; copy <= copies; ++copy) {
        const bool last = !plan_.while_nodes && at.last_copy && copy == copies;
        encode_all(stages.first.body.stages, inner_place{inside, at.outermost && !repeats, last},
                   test(false, last));
      }
      set_flag();
    };
    plan_.while_nodes ? out_.repeat(flag, encode_copies) : encode_copies();
    encode_all(stages.rest, place<Together>{outside, at.outermost, at.last_copy}, next);
  }

  template <bool Together, class Pass, class Branch>
  void encode_pass(const Pass& stage, place<Together> at, const Branch& next) {
    using work = pass_work<Pass, bindings_type, state_type, Branch>;
    const bool together = Together && in_lockstep();
    const std::size_t threads = has_element_work<Pass>() ? useful_threads(stage, ready_.fixed) : 0;
    const bindings_type first = bindings_for<Pass>();
    for (unsigned column = 0; column < memory_.layout().count; ++column) {
      state_type* const own = memory_.shared_state() + column;
      const gate entry = plan_.has_gates() || in_lockstep() ? gate{&own->position, at.position} : gate{};
      const bindings_type fixed = memory_.layout().of_column(first, column);
      if (!together || !stores_packs<Pass>()) encode_product(stage, fixed, own, entry);
      if (!together && (threads > 0 || work::has_ending))
        out_.launch(work{stage, fixed, own, entry, memory_.barrier_state(), next}, threads, uses_of<Pass>,
                    "");
    }
    if constexpr (Together) {
      if (together) encode_together<work>(stage, first, threads, at.position, next);
    }
  }

  // Each column gets the blocks that it would have `Alone`, and so the same sums.
  template <class Alone, class Pass, class Branch>
  void encode_together(const Pass& stage, const bindings_type& first, [[maybe_unused]] std::size_t threads,
                       std::uint32_t position, [[maybe_unused]] const Branch& next) {
    const column_layout& layout = memory_.layout();
    [[maybe_unused]] const column_set<bindings_type, state_type> columns{
        first, memory_.shared_state(), memory_.barrier_state().partials, memory_.packs(), layout, position};
    [[maybe_unused]] const unsigned blocks = threads > 0 ? out_.template blocks_for<Alone>(threads) : 0;
    if constexpr (takes_packs<Pass, bindings_type>) {
      if (blocks > 0) encode_packs(stage, columns, blocks);
    } else if constexpr (Pass::has_elements) {
      if (blocks > 0)
        out_.launch_blocks(column_elements_work<Pass, bindings_type, state_type>{stage, columns},
                           layout.count * blocks, uses_of<Pass>, "all columns of ");
    }
    if constexpr (Alone::has_ending) {
      out_.launch_blocks(
          column_endings_work<Pass, bindings_type, state_type, Branch>{stage, columns, blocks, next},
          layout.count, uses_of<Pass>, "the endings of ");
    }
  }

  // Each group of columns gets that many blocks for its rows.
  template <class Pass>
  void encode_packs(const Pass& stage, const column_set<bindings_type, state_type>& columns,
                    unsigned blocks) {
    const auto launch = [&]<class Work>(const Work& work, unsigned of_group, const char* prefix) {
      out_.launch_blocks(work, Work::pack::groups(columns.layout) * of_group, uses_of<Pass>, prefix);
    };
    if (!stores_packs<Pass>())
      return launch(column_rows_work<Pass, bindings_type, state_type, false>{stage, columns}, blocks,
                    "all columns of ");
    using storing = store_packs_work<Pass, bindings_type, state_type>;
    using first_pass = packs_first_pass_work<Pass, bindings_type, state_type>;
    const auto& matrix = get<typename Pass::product_type::matrix>(columns.first.operators);
    launch(storing{stage, columns}, out_.template blocks_for<storing>(matrix.scattered_length),
           "interleaving the columns for ");
    if (const std::size_t threads = matrix.first_pass_threads(); threads > 0)
      launch(first_pass{stage, columns}, out_.template blocks_for<first_pass>(threads), "first pass of ");
    launch(column_rows_work<Pass, bindings_type, state_type, true>{stage, columns}, blocks,
           "all columns of ");
  }

  template <class Pass>
  [[nodiscard]] bool stores_packs() const {
    return bytes_of_packs<Pass>(ready_.fixed, ready_.columns) > 0;
  }

  // What must precede the kernel of a pass, for one column.
  template <class Pass>
  void encode_product([[maybe_unused]] const Pass& stage, [[maybe_unused]] const bindings_type& fixed,
                      [[maybe_unused]] const state_type* own, [[maybe_unused]] gate entry) {
    if constexpr (enqueues<Pass, bindings_type>) {
      using matrix = typename Pass::product_type::matrix;
      const auto enqueue = [&](auto... given) {
        auto* const staged = const_cast<value_t<matrix>*>(get<matrix>(fixed.operators).staged);
        enqueue_product<Pass>(prepared_column<Operators, bindings_type>{ready_.operators, fixed}, staged,
                              out_.stream(), given...);
        out_.note_operator(matrix::name);
      };
      if constexpr (heeds_gate<Pass, Operators>) {
        enqueue(entry);
      } else if (in_lockstep() && !plan_.has_gates()) {
        // A WHILE node of at most one pass stands in for the gate.
        const loop_flag flag = out_.new_flag();
        vote(own, 1, entry.open_at, flag);
        out_.repeat(flag, [&] {
          enqueue();
          vote(own, 0, entry.open_at, flag);  // Among no columns, which clears the flag.
        });
      } else {
        enqueue();
      }
    } else if constexpr (has_cooperative_product<Pass, bindings_type>) {
      const std::size_t threads =
          get<typename Pass::product_type::matrix>(fixed.operators).first_pass_threads();
      if (threads > 0)
        out_.launch(first_pass_work<Pass, bindings_type, state_type>{stage, fixed, own, entry}, threads,
                    uses_of<Pass>, "first pass of ");
    }
  }

  void vote([[maybe_unused]] const state_type* first, [[maybe_unused]] unsigned count,
            [[maybe_unused]] std::uint32_t position, [[maybe_unused]] loop_flag flag) {
    if constexpr (InColumns)
      out_.launch_blocks(vote_work<state_type>{first, count, position, flag}, 1, pass_uses{},
                         "the vote on the columns' ");
  }

  [[nodiscard]] bool in_lockstep() const { return InColumns && memory_.layout().count > 1; }

  template <class Pass>
  [[nodiscard]] bool has_element_work() const {
    return !enqueues<Pass, bindings_type> || is_staged<Pass, Program, Operators>(plan_) ||
           !decltype(Pass::body)::empty;
  }

  // Those of the first column.
  template <class Pass>
  [[nodiscard]] bindings_type bindings_for() const {
    bindings_type fixed = ready_.fixed;
    if constexpr (enqueues<Pass, bindings_type>) {
      using matrix = typename Pass::product_type::matrix;
      if (is_staged<Pass, Program, Operators>(plan_))
        get<matrix>(fixed.operators).staged = reinterpret_cast<value_t<matrix>*>(memory_.staging());
    }
    return fixed;
  }

  const prepared<Program, Operators>& ready_;
  const workspace<Program>& memory_;
  loop_plan plan_;
  Recorder& out_;
};

}  // namespace residua::program::detail
