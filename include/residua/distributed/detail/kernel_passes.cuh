// The passes of rank_executor.hpp as kernels. The threads do what they do in the graph lowerings. But the
// scalars come as a kernel's argument, and each block leaves its sums in pinned memory for the host to add.
//
// A `Queue` is a stream of the GPU, or the emulator:
//
//   side(), target()                   for operands, and for allocation
//   enter()                            before a launch, which it may refuse
//   launch(work, threads)              enqueues a kernel, and returns its blocks: at most max_blocks()
//   copy(to, from, bytes)              enqueues a copy; memory that is not pinned is read at once
//   pinned(bytes)                      memory of the host that kernels can reach
//   mark(), wait_for_mark(), wait()    the host waits for what was enqueued before the mark, or for all
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/distributed/detail/rank_executor.hpp>
#include <residua/program/detail/lowering/thread_work.cuh>
#include <residua/program/detail/lowering/tuning.hpp>
#include <residua/program/detail/lowering/workspace.cuh>
#include <residua/sparse/detail/csr_product.cuh>

namespace residua::program::detail {

// The parts of a pass. Each is one thread's work, and returns its totals.

struct all_elements {
  template <class Pass, class Memory>
  RESIDUA_DEVICE totals_t<Pass> operator()(const Pass& stage, const Memory& where) const {
    return run_elements(stage, where, whole_grid<std::size_t>(), {0, stage.length});
  }
};

struct pieces_of_long_rows {
  template <class Pass, class Memory>
  RESIDUA_DEVICE record<> operator()(const Pass& stage, const Memory& where) const {
    run_first_pass(stage, where, whole_grid<std::size_t>());
    return {};
  }
};

template <class Boundary>
struct rows_of_block {
  Boundary boundary;

  template <class Pass, class Memory>
  RESIDUA_DEVICE totals_t<Pass> operator()(const Pass& stage, const Memory& where) const {
    totals_t<Pass> totals{};
    const element_work work(stage, where, totals);
    for_each_row(work.matrix(), whole_grid<std::size_t>(), work.operand(),
                 [&](std::size_t i, const auto& sum) { boundary.finish_or_keep(work, i, sum); });
    return totals;
  }
};

template <class Boundary>
struct rows_of_coupling {
  Boundary boundary;

  template <class Pass, class Memory>
  RESIDUA_DEVICE totals_t<Pass> operator()(const Pass& stage, const Memory& where) const {
    totals_t<Pass> totals{};
    const element_work work(stage, where, totals);
    for_each_row(boundary.coupling, whole_grid<std::size_t>(), boundary.ghosts,
                 [&](std::size_t k, const auto& sum) { boundary.finish(work, k, sum); });
    return totals;
  }
};

struct rank_work {
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pass_blocks;
  static constexpr std::size_t shared_bytes = 0;
};

template <class Pass, class Bindings, class State, class Part, class Totals>
struct part_work : rank_work {
  static constexpr std::size_t shared_bytes = pass_threads / warp_lanes * sizeof(Totals);

  Pass stage;
  Bindings fixed;
  State scalars;
  Part part;
  Totals* block_totals;

  RESIDUA_DEVICE void operator()([[maybe_unused]] std::byte* shared) const {
    [[maybe_unused]] Totals totals = part(stage, memory<Bindings, const State>{fixed, scalars});
    if constexpr (!std::is_same_v<Totals, record<>>) {
      totals = sum_over_block<max_threads>(totals, shared);
      if (threadIdx.x == 0) block_totals[blockIdx.x] = totals;
    }
  }
};

template <class Boundary>
struct long_coupling_work : rank_work {
  Boundary boundary;

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const {
    prepare_rows(boundary.coupling, whole_grid<std::size_t>(), boundary.ghosts);
  }
};

template <class T>
struct pack_halo_work : rank_work {
  residua::detail::pack_element<T> pack;
  std::size_t count;

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const {
    const thread_group<std::size_t> grid = whole_grid<std::size_t>();
    for (std::size_t k = grid.rank; k < count; k += grid.size) pack(k);
  }
};

template <class Program, class T, class Queue>
class kernel_passes {
  template <class Element>
  using buffer = residua::detail::buffer<Element>;

 public:
  /// Points `ready` to its scratch.
  template <class Prepared>
  kernel_passes(Prepared& ready, const residua::detail::rank_part<T>& part, Queue queue)
      : queue_(std::move(queue)),
        is_staged_(!part.passes_device_pointers),
        memory_(ready, no_gates, 0, false, queue_.target()),
        kept_sums_(part.kept_sum_bytes(), queue_.target()),
        coupling_pieces_(part.coupling.precise().view().workspace_bytes(), queue_.target()),
        ghosts_(part.split.ghosts.size(), queue_.target()),
        packed_(is_staged_ ? 0 : part.packed_rows.size(), queue_.target()),
        pinned_ghosts_(queue_.pinned(is_staged_ ? ghosts_.bytes() : 0)),
        pinned_packed_(queue_.pinned(is_staged_ ? part.packed_rows.size() * sizeof(T) : 0)),
        block_totals_(queue_.pinned(2 * queue_.max_blocks() * largest_totals(ready.text))) {}

  [[nodiscard]] auto side() const { return queue_.side(); }
  [[nodiscard]] std::string explain() const {
    return std::string("The host drives the GPU, a kernel for each pass, and waits for each sum. The halo ") +
           (is_staged_ ? "is staged through pinned memory." : "goes to MPI as device pointers.");
  }
  [[nodiscard]] std::size_t bytes() const {
    return memory_.bytes() + kept_sums_.bytes() + coupling_pieces_.bytes() + ghosts_.bytes() +
           packed_.bytes();
  }
  [[nodiscard]] T* packed() const {
    return is_staged_ ? static_cast<T*>(pinned_packed_.get()) : packed_.data();
  }
  [[nodiscard]] T* received() const {
    return is_staged_ ? static_cast<T*>(pinned_ghosts_.get()) : ghosts_.data();
  }
  void enter() { queue_.enter(); }
  void wait() { queue_.wait(); }

  template <class Value>
  void store(Value* to, const Value& value) {
    queue_.copy(to, &value, sizeof value);
  }

  template <class Prepared, class Pass, class Bindings, class State>
  totals_t<Pass> run([[maybe_unused]] const Prepared& ready, const Pass& stage,
                     const memory<Bindings, State>& where) {
    if constexpr (enqueues<Pass, Bindings>) enqueue_product<Pass>(ready, nullptr, side());
    sum_long_rows(stage, where);
    return total_of<Pass>(
        launch(stage, where, all_elements{}, useful_threads(stage, where.fixed), block_totals<Pass>()));
  }

  template <class Operator, class Pass, class Memory>
  totals_t<Pass> run_product(const Operator& A, const Pass& stage, const Memory& where,
                             residua::detail::halo_exchange& halo) {
    auto boundary = A.boundary(ghosts_.data(), kept_sums_.data());
    boundary.coupling.workspace = coupling_pieces_.data();
    using boundary_type = decltype(boundary);

    const buffer<residua::detail::local_index>& rows = A.part->packed_rows;
    if (rows.size() > 0)
      queue_.launch(
          pack_halo_work<T>{{}, {where[stage.product.operand].data, rows.data(), packed()}, rows.size()},
          rows.size());
    queue_.mark();
    sum_long_rows(stage, where);
    unsigned blocks = launch(stage, where, rows_of_block<boundary_type>{boundary},
                             useful_threads(stage, where.fixed), block_totals<Pass>());

    // The last product's reads of the ghosts lie before the mark too.
    queue_.wait_for_mark();
    halo.finish();

    if (is_staged_ && ghosts_.size() > 0) queue_.copy(ghosts_.data(), received(), ghosts_.bytes());
    if (const std::size_t threads = boundary.coupling.first_pass_threads(); threads > 0)
      queue_.launch(long_coupling_work<boundary_type>{{}, boundary}, threads);
    blocks += launch(stage, where, rows_of_coupling<boundary_type>{boundary}, boundary.coupling.row_threads(),
                     block_totals<Pass>() + blocks);
    return total_of<Pass>(blocks);
  }

 private:
  template <class Pass>
  [[nodiscard]] totals_t<Pass>* block_totals() const {
    return static_cast<totals_t<Pass>*>(block_totals_.get());
  }

  /// Returns the number of blocks.
  template <class Pass, class Bindings, class State, class Part, class Totals>
  unsigned launch(const Pass& stage, const memory<Bindings, State>& where, const Part& part,
                  std::size_t threads, Totals* totals) {
    using work = part_work<Pass, Bindings, State, Part, Totals>;
    return threads == 0 ? 0
                        : queue_.launch(work{{}, stage, where.fixed, where.changing, part, totals}, threads);
  }

  template <class Pass, class Bindings, class State>
  void sum_long_rows([[maybe_unused]] const Pass& stage,
                     [[maybe_unused]] const memory<Bindings, State>& where) {
    if constexpr (has_cooperative_product<Pass, Bindings>) {
      launch(stage, where, pieces_of_long_rows{},
             where[typename Pass::product_type::matrix{}].first_pass_threads(),
             static_cast<record<>*>(nullptr));
    }
  }

  /// A pass without sums needs no wait.
  template <class Pass>
  totals_t<Pass> total_of([[maybe_unused]] unsigned blocks) {
    totals_t<Pass> total{};
    if constexpr (has_sums<Pass>) {
      queue_.wait();
      for (unsigned block = 0; block < blocks; ++block) total = total + block_totals<Pass>()[block];
    }
    return total;
  }

  Queue queue_;
  bool is_staged_;
  workspace<Program> memory_;
  buffer<std::byte> kept_sums_;
  buffer<std::byte> coupling_pieces_;
  buffer<T> ghosts_;
  buffer<T> packed_;
  std::shared_ptr<void> pinned_ghosts_;
  std::shared_ptr<void> pinned_packed_;
  std::shared_ptr<void> block_totals_;
};

}  // namespace residua::program::detail
