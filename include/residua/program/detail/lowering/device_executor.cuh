// The three lowerings of the device: their memory, and what a launch enqueues.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/program/detail/lowering/choice.hpp>
#include <residua/program/detail/lowering/encoder.cuh>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/detail/lowering/graph_recorder.cuh>
#include <residua/program/detail/lowering/nested_launch.hpp>
#include <residua/program/detail/lowering/persistent_work.cuh>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/cuda_handles.hpp>

namespace residua::program::detail {

template <class Program, class Operators>
program_facts facts_of(const prepared<Program, Operators>& ready) {
  const std::size_t scratch = scratch_bytes(ready.fixed.scratch);
  program_facts facts{"", 0, scratch, persistent_sum_bytes(largest_totals(ready.text)) + scratch,
                      ready.columns};
  for (const listed_operator& A : ready.listed_operators()) {
    facts.working_bytes += A.bytes;
    if (A.enqueued) facts.enqueued_operator = A.name;
  }
  for_each_pass(ready.text, [&](const auto& stage) {
    facts.useful_threads = std::max(facts.useful_threads, useful_threads(stage, ready.fixed));
  });
  return facts;
}

/// `Lowerings` are the bits of a `lowering_set`. The kernels of the others are not instantiated.
template <class Program, class Operators, unsigned Lowerings = all_lowerings>
class device_executor : public executor<Program> {
  using bindings_type = bindings<Program, Operators>;
  using state_type = state<Program>;
  static constexpr bool only_rows = has_only_row_operators(static_cast<Operators*>(nullptr));
  static constexpr bool can_persist = only_rows && (Lowerings & bits_of<lowering::persistent>) != 0;
  static constexpr bool has_graphs = (Lowerings & bits_of<lowering::graph_loop, lowering::gated>) != 0;
  // A pass of a WHILE node costs more than a few closed kernels. But an enqueued operator may not heed a
  // gate.
  static constexpr std::uint32_t copies_in_while_node = only_rows ? 4 : 1;

 public:
  /// Only `InColumns` instantiates the kernels of several columns.
  template <bool InColumns = false>
  device_executor(prepared<Program, Operators> ready, const on_device& target, const device_facts& device,
                  std::bool_constant<InColumns> /*unused*/ = {})
      : encode_(encode<InColumns>),
        device_(device),
        chosen_(choose_among({Lowerings}, target, facts_of(ready), device)),
        loops_{chosen_.form == lowering::graph_loop,
               chosen_.form == lowering::gated ? target.capacity : copies_in_while_node},
        target_(target) {
    const residua::detail::owned_stream own(cuda_memory::create_stream());  // The caller may be capturing.
    workspace<Program> memory(ready, loops_, partial_sums(), chosen_.on_chip, allocating_side(own.get()));
    plan_ = lower(std::move(ready), std::move(memory), own.get());
  }

  void rebind(const std::any& operators) override {
    require_own_device();
    prepared<Program, Operators> ready(plan_->ready, operators, side());
    choose({.lowering = chosen_.form, .capacity = target_.capacity}, facts_of(ready),
           device_);  // For its refusals.
    const residua::detail::owned_stream own(cuda_memory::create_stream());
    cuda_memory::synchronize(last_launch_.get());  // It uses the earlier operators.
    workspace<Program> memory = plan_->memory;
    memory.serve_operators(ready, loops_, allocating_side(own.get()));
    plan_ = lower(std::move(ready), std::move(memory), own.get());
  }

  [[nodiscard]] const plan_summary& summary() const override { return plan_->summary; }
  [[nodiscard]] std::optional<cuda::stream_ref> stream() const override { return side(); }

  void use_stream(optional_stream stream) override {
    target_.stream = stream;
    follows_other_stream_ = true;
  }

  std::optional<state_type> launch(const arguments<Program>& given, std::uint64_t number) override {
    require_own_device();
    const residua::detail::call_side call(target_);
    // Within a capture, an enqueued operator may open a compiled program as late as in its product.
    const auto nesting = nesting_turn(!only_rows && cuda_memory::is_capturing(side()));
    [[maybe_unused]] const auto held = plan_->ready.open_operators(side());
    auto opened = given.open(side());
    opened.initial.launch = number;
    const std::scoped_lock lock(enqueuing_);  // Last, as its holder must wait for no other.
    enqueue(opened.initial, side());
    return std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<const void> hold_operators(
      std::optional<cuda::stream_ref> other) const override {
    require_own_device();
    return std::make_shared<const turn>(*this, other.value_or(side()));
  }

  void run_nested(const state_type& initial, std::optional<cuda::stream_ref> other) override {
    state_type numbered = initial;
    numbered.launch = this->next_launch_number();
    follows_other_stream_ = true;
    enqueue(numbered, other.value_or(side()));
    follows_other_stream_ = true;  // For the next launch on its own stream.
  }

  [[nodiscard]] std::vector<state_type> fetch() const override {
    require_own_device();
    if (cuda_memory::is_capturing(side())) refuse("a capture cannot return a result to the host");
    cuda_memory::wait(side(), last_launch_.get());  // The stream may be another by now.
    return residua::detail::downloaded(cuda::std::span(plan_->memory.shared_state(), plan_->ready.columns),
                                       side());
  }

 private:
  /// All that depends on the operators.
  struct plan {
    prepared<Program, Operators> ready;
    std::size_t shared_bytes = 0;
    residua::detail::owned_graph graph{};
    residua::detail::owned_graph_exec replay{};
    workspace<Program> memory;  // Freeing it waits for the graph.
    plan_summary summary{};
  };

  // Several programs may have this one as an operator, and its nodes in their graphs. What is enqueued on
  // `where` during a turn follows every earlier use of this program's memory, and precedes every later one.
  class turn {
   public:
    turn(const device_executor& inner, cuda::stream_ref where)
        : lock_(inner.enqueuing_),
          operators_(inner.plan_->ready.hold_operators(where)),
          last_launch_(cuda_memory::is_capturing(where) ? nullptr : inner.last_launch_.get()),
          where_(where) {
      inner.follows_other_stream_ = true;
      if (last_launch_ != nullptr) cuda_memory::wait(where_, last_launch_);
    }
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn() {
      if (last_launch_ != nullptr) residua::detail::discard(cudaEventRecord(last_launch_, where_.get()));
    }

   private:
    std::unique_lock<std::recursive_mutex> nesting_ = nesting_turn();
    std::scoped_lock<std::recursive_mutex> lock_;
    std::shared_ptr<const void> operators_;
    cudaEvent_t last_launch_;
    cuda::stream_ref where_;
  };

  template <bool InColumns>
  static void encode([[maybe_unused]] const plan& lowered, [[maybe_unused]] loop_plan loops,
                     [[maybe_unused]] graph_recorder& out) {
    if constexpr (has_graphs)
      encoder<Program, Operators, graph_recorder, InColumns>(lowered.ready, lowered.memory, loops, out).run();
  }

  [[nodiscard]] cuda::stream_ref side() const { return target_.stream; }

  /// Only a memory resource needs the caller's stream, which may be busy or capturing.
  [[nodiscard]] on_device allocating_side(cudaStream_t own) const {
    return target_.memory ? target_ : on_device{own};
  }

  void enqueue(const state_type& initial, cuda::stream_ref where) {
    const bool capturing = cuda_memory::is_capturing(where);
    if (!capturing && std::exchange(follows_other_stream_, false))
      cuda_memory::wait(where, last_launch_.get());

    for (std::size_t column = 0; column < plan_->ready.columns; ++column) {
      const state_type first = state_of_column(initial, column, plan_->ready.columns);
      state_type* const own = plan_->memory.shared_state() + column;
      if (chosen_.form == lowering::persistent) {
        chosen_.on_chip ? launch_persistent<true>(first, own, where.get())
                        : launch_persistent<false>(first, own, where.get());
      } else if constexpr (has_graphs) {
        launch_work(reset_work<state_type>{first, own}, {}, where.get());
      }
    }
    if (chosen_.form != lowering::persistent) {
      if (capturing) {
        // A graph with a WHILE node cannot be a child of another, so the nodes go into the caller's.
        graph_recorder recorder(where.get(), body_streams_, device_.multiprocessors);
        encode_(*plan_, loops_, recorder);
      } else {
        check_cuda(cudaGraphLaunch(plan_->replay.get(), where.get()), "program: launching its graph");
      }
    }
    if (!capturing) cuda_memory::record(last_launch_.get(), where);
  }

  void require_own_device() const {
    residua::detail::require_current_device("program: it was compiled for", device_number_);
  }

  [[nodiscard]] std::size_t partial_sums() const {
    if (chosen_.form == lowering::persistent) return stamped_sums::totals_per_block * chosen_.blocks;
    return max_pass_blocks * device_.multiprocessors;
  }

  [[nodiscard]] launch_shape persistent_shape(const plan& lowered) const {
    return {chosen_.blocks, chosen_.threads, lowered.shared_bytes, 0, chosen_.blocks > 1};
  }

  std::unique_ptr<plan> lower(prepared<Program, Operators> ready, workspace<Program> memory,
                              [[maybe_unused]] cudaStream_t own) {
    const residua::detail::relaxed_capture relaxed;
    auto made = std::make_unique<plan>(plan{.ready = std::move(ready), .memory = std::move(memory)});
    std::string kernels;
    if (chosen_.form == lowering::persistent) {
      kernels = load_kernel(*made);
    } else if constexpr (has_graphs) {
      kernels = record_graph(*made, own);
    }
    plan_summary& about = made->summary;
    about.form = chosen_.form;
    about.explanation = "Lowering: " + std::string(to_string(chosen_.form)) + ", " + chosen_.reason + ".\n" +
                        explain_columns(made->ready.columns, chosen_.form) +
                        explain_operators(made->ready.listed_operators()) + "Kernels:\n" + kernels;
    about.workspace_bytes = made->memory.bytes();
    if (chosen_.form == lowering::gated) about.capacity = target_.capacity;
    return made;
  }

  std::string load_kernel(plan& made) {
    made.shared_bytes = plan_shared_memory(made.ready, chosen_.on_chip, chosen_.blocks, device_.shared_limit);
    if constexpr (can_persist) {
      const void* kernel = chosen_.on_chip ? kernel_of<persistent_work<Program, bindings_type, true>>()
                                           : kernel_of<persistent_work<Program, bindings_type, false>>();
      residua::detail::allow_shared_memory(kernel, device_.shared_limit);
    }
    return "  the whole program: " + persistent_shape(made).text() + ", " +
           std::to_string(made.shared_bytes) + " bytes of shared memory\n";
  }

  template <bool OnChip>
  void launch_persistent([[maybe_unused]] const state_type& initial, [[maybe_unused]] state_type* final_state,
                         [[maybe_unused]] cudaStream_t where) {
    if constexpr (can_persist) {
      const auto totals_bytes = static_cast<unsigned>(largest_totals(plan_->ready.text));
      launch_work(
          persistent_work<Program, bindings_type, OnChip>{plan_->ready.text, plan_->ready.fixed, initial,
                                                          final_state, plan_->memory.barrier_state(),
                                                          totals_bytes},
          persistent_shape(*plan_), where);
    }
  }

  std::string record_graph(plan& made, cudaStream_t own) {
    residua::detail::load_kernel(kernel_of<reset_work<state_type>>());
    if (loops_.while_nodes) {
      body_streams_.resize(Program::loops + (made.ready.columns > 1 ? 1 : 0));  // Around a column's product.
      for (residua::detail::owned_stream& stream : body_streams_) stream.reset(cuda_memory::create_stream());
    }
    // An enqueued operator may be a compiled program; see nested_launch.hpp.
    const auto nesting = nesting_turn(!only_rows);
    const std::shared_ptr<const void> held = only_rows ? nullptr : made.ready.hold_operators(side());
    graph_recorder recorder(own, body_streams_, device_.multiprocessors);
    recorder.is_own_graph = true;
    made.graph = capture(own, [&] { encode_(made, loops_, recorder); });
    cudaGraphExec_t replay = nullptr;
    check_cuda(cudaGraphInstantiate(&replay, made.graph.get(), 0), "program: instantiating its graph");
    made.replay.reset(replay);
    check_cuda(cudaGraphUpload(replay, own), "program: uploading its graph");
    cuda_memory::synchronize(own);

    made.summary.graphs = {made.graph.get()};
    made.summary.graphs.insert(made.summary.graphs.end(), recorder.bodies.begin(), recorder.bodies.end());
    std::string lines = "  the first state: " + launch_shape{}.text() + "\n";
    for (const std::string& kernel : recorder.kernels) lines += "  " + kernel + "\n";
    return lines;
  }

  void (*encode_)(const plan&, loop_plan, graph_recorder&);
  device_facts device_;
  choice chosen_;
  loop_plan loops_;
  on_device target_;
  int device_number_ = cuda_memory::current_device();
  mutable std::recursive_mutex enqueuing_;
  mutable bool follows_other_stream_ = false;
  residua::detail::owned_event last_launch_{cuda_memory::create_event()};
  std::vector<residua::detail::owned_stream> body_streams_;
  std::unique_ptr<plan> plan_;
};

}  // namespace residua::program::detail
