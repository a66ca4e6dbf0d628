// Turns a program into kernels, one a pass. A recorder takes them:
//
//   launch(work, threads, pass, prefix)  a kernel that can keep that many threads busy
//   stream(), note_operator(name)    where an enqueued operator goes, and that one went
//   new_flag(), repeat(flag, body)   a WHILE node, whose kernels `body()` records
//
// The loops cut a program into runs of passes, numbered in the order of the text. The state holds the number
// of the run that is next, and a gated kernel works only if that is its own. So any number of copies of a
// loop's body may follow each other, and an inner loop that outlasts its copies resumes in the next copy of
// the outer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/core/gate.hpp>
#include <residua/program/detail/executor.hpp>
#include <residua/program/detail/pass_work.cuh>

namespace residua::program::detail {

/// How loops are written out.
struct loop_plan {
  /// For a loop inside another, in the gated lowering.
  static constexpr std::uint32_t inner_copies = 32;
  /// Each new start of an inner loop can waste its copies. There is room for this many.
  static constexpr std::uint32_t spare_starts = 8;

  bool while_nodes;
  /// With WHILE nodes: the copies of an innermost body in its node. Without: the capacity.
  std::uint32_t passes;

  [[nodiscard]] bool has_gates() const { return !while_nodes || passes > 1; }

  [[nodiscard]] std::uint32_t copies(bool outermost, bool innermost) const {
    if (while_nodes) return innermost ? passes : 1;
    if (innermost) return outermost ? passes : std::min(passes, inner_copies);
    return outermost ? (passes + inner_copies - 1) / inner_copies + spare_starts : 1;
  }
};

/// The device memory of a graph, apart from the scratch vectors.
template <class State>
struct graph_memory {
  State* shared_state;
  meeting_place meeting;
  std::byte*
      staging;  ///< Takes the product of an operator that knows no gate, until a gated kernel moves it.
};

/// The bytes of `staging`, which is also the workspace of products that deal their rows.
template <class Prepared>
std::size_t staging_bytes(const Prepared& ready, loop_plan plan) {
  std::size_t bytes = 0;
  for_each_pass(ready.text, [&]<class Pass>(const Pass& stage) {
    if constexpr (enqueues<Pass, decltype(ready.fixed)>) {
      using matrix = typename Pass::product_type::matrix;
      if (plan.has_gates() && !gated_operator<std::remove_cvref_t<decltype(get<matrix>(ready.operators))>>)
        bytes = std::max(bytes, stage.length * sizeof(value_t<matrix>));
    } else if constexpr (deals_rows<Pass, decltype(ready.fixed)>) {
      bytes =
          std::max(bytes, get<typename Pass::product_type::matrix>(ready.fixed.operators).workspace_bytes());
    }
  });
  return bytes;
}

template <class Program, class Operators>
void lend_workspace(prepared<Program, Operators>& ready, std::byte* staging) {
  for_each_type(operators_t<Program>{}, [&]<class Symbol>(Symbol /*symbol*/) {
    auto& view = get<Symbol>(ready.fixed.operators);
    if constexpr (requires { view.workspace; }) view.workspace = staging;
  });
}

template <class Program, class Operators, class Recorder>
class encoder {
  using frame_type = frame<Program, Operators>;
  using state_type = state<Program>;

 public:
  encoder(const prepared<Program, Operators>& ready, graph_memory<state_type> memory, loop_plan plan,
          Recorder& out)
      : ready_(ready), memory_(memory), plan_(plan), out_(out) {}

  void run() { encode_all(flattened(ready_.text), {0, true, true}, no_branch{}); }

 private:
  struct place {
    std::uint32_t position;
    bool outermost;
    bool last_copy;  ///< Nothing after this can resume a loop.
  };

  // A loop's test goes at the end of the kernel before it, where there is one. `next` follows the last stage.
  template <class Chain, class Branch>
  void encode_all([[maybe_unused]] const Chain& stages, place at, const Branch& next) {
    if constexpr (Chain::empty) {
      if constexpr (!std::is_same_v<Branch, no_branch>) encode_pass(step(), at, next);
    } else if constexpr (is_loop<decltype(stages.first)>) {
      encode_loop(step(), stages, at, next);
    } else if constexpr (is_optional<decltype(stages.first)>) {
      if (stages.first.included) encode_all(stages.first.body.stages, at, no_branch{});
      encode_all(stages.rest, at, next);
    } else if constexpr (decltype(stages.rest)::empty) {
      encode_pass(stages.first, at, next);
    } else if constexpr (is_loop<decltype(stages.rest.first)>) {
      encode_loop(stages.first, stages.rest, at, next);
    } else {
      encode_pass(stages.first, at, no_branch{});
      encode_all(stages.rest, at, next);
    }
  }

  // `stages` starts with the loop.
  template <class Pass, class Chain, class Branch>
  void encode_loop(const Pass& before, const Chain& stages, place at, const Branch& next) {
    using loop_type = decltype(stages.first);
    const std::uint32_t inside = at.position + 1;
    const std::uint32_t outside = at.position + 2 * loop_type::loops;
    const loop_flag flag = plan_.while_nodes ? out_.new_flag() : loop_flag{};
    const auto test = [&](bool entering, bool last_chance) {
      return branch<decltype(loop_type::test)>{stages.first.test, entering, last_chance, inside,
                                               outside,           flag};
    };
    encode_pass(before, at, test(true, false));

    const std::uint32_t copies = plan_.copies(at.outermost, loop_type::loops == 1);
    const auto encode_copies = [&] {
      for (std::uint32_t copy = 1; copy <= copies; ++copy) {
        const bool last = !plan_.while_nodes && at.last_copy && copy == copies;
        encode_all(stages.first.body.stages, {inside, false, last}, test(false, last));
      }
    };
    plan_.while_nodes ? out_.repeat(flag, encode_copies) : encode_copies();
    encode_all(stages.rest, {outside, at.outermost, at.last_copy}, next);
  }

  template <class Pass, class Branch>
  void encode_pass(const Pass& stage, place at, const Branch& next) {
    using work = pass_work<Pass, frame_type, state_type, Branch>;
    const gate entry = plan_.has_gates() ? gate{&memory_.shared_state->position, at.position} : gate{};
    frame_type fixed = ready_.fixed;
    std::size_t threads = useful_threads(stage, fixed);
    if constexpr (enqueues<Pass, frame_type>) {
      const auto* staged = get<typename Pass::product_type::matrix>(fixed.operators).staged =
          enqueue<Pass>(entry);
      if (!staged && decltype(Pass::body)::empty) threads = 0;
    } else if constexpr (deals_rows<Pass, frame_type>) {
      const std::size_t first =
          get<typename Pass::product_type::matrix>(fixed.operators).first_pass_threads();
      const first_pass_work<Pass, frame_type, state_type> long_rows{stage, fixed, memory_.shared_state,
                                                                    entry};
      if (first > 0) out_.launch(long_rows, first, outline_of<Pass>, "first pass of ");
    }
    if (threads > 0 || work::has_ending)
      out_.launch(work{stage, fixed, memory_.shared_state, entry, memory_.meeting, next}, threads,
                  outline_of<Pass>, "");
  }

  // Returns where the product was staged, or null.
  template <class Pass>
  auto* enqueue([[maybe_unused]] gate entry) {
    using matrix = typename Pass::product_type::matrix;
    value_t<matrix>* staged = nullptr;
    if constexpr (gated_operator<std::remove_cvref_t<decltype(get<matrix>(ready_.operators))>>) {
      enqueue_product<Pass>(ready_, staged, out_.stream(), entry);
    } else {
      if (plan_.has_gates()) staged = reinterpret_cast<value_t<matrix>*>(memory_.staging);
      enqueue_product<Pass>(ready_, staged, out_.stream());
    }
    out_.note_operator(matrix::name);
    return staged;
  }

  const prepared<Program, Operators>& ready_;
  graph_memory<state_type> memory_;
  loop_plan plan_;
  Recorder& out_;
};

}  // namespace residua::program::detail
