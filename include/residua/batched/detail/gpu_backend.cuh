// The GPU back end: it allocates and configures when it is built, and afterwards only enqueues.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <residua/batched/detail/backend_interface.hpp>
#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/dispatch/cholesky_choice.cuh>
#include <residua/batched/detail/dispatch/device.cuh>
#include <residua/batched/detail/dispatch/kernel_choice.cuh>
#include <residua/batched/detail/dispatch/pcg_choice.cuh>
#include <residua/batched/detail/kernels/preconditioner_builder.cuh>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/planned_device.hpp>
#include <residua/runtime/error.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua::batched::detail {

// Stands for the `preconditioner_builder` where PCG is left out.
struct no_builder {
  explicit no_builder(const shape& /*sizes*/) {}
};

// To choose among kernels is to instantiate them all, so nothing here may name those of a method or a
// path that is left out.
template <class T, std::uint32_t StateSize, method Method, path Path>
class gpu_backend final : public backend_interface<T> {
  static constexpr bool has_pcg = Method != method::cholesky;
  static constexpr bool has_cholesky = Method != method::pcg;

 public:
  // `choices.method` is not automatic, and `Method` has it.
  gpu_backend(const shape& sizes, const options& choices, const on_device& side)
      : sizes_(sizes), choices_(choices), device_("batched solver"), builder_(sizes) {
    const device_traits device = device_traits::of(device_.number());
    if constexpr (has_pcg) {
      if (choices.method == method::pcg)
        choice_ = choose_pcg<T, StateSize, Path>(sizes, choices.path, device);
    }
    if constexpr (has_cholesky) {
      if (choices.method != method::pcg) {
        const cholesky_choice<T> chosen = choose_cholesky<T, StateSize, Path>(sizes, choices, device);
        choice_ = chosen.usual;
        unrefined_ = chosen.unrefined;
      }
    }
    if (choices.path != path::automatic) choice_.reason = "it was asked for";
    prepare(choice_, device);
    if (unrefined_) prepare(*unrefined_, device);
    for_each_part([&]<class Element>(Element*& start, const part& piece) {
      if (choices.borrows_workspace) {
        workspace_bytes_ += piece.padded_bytes();
      } else {
        start = static_cast<Element*>(allocate(piece, side));
      }
    });
  }

  void use_workspace(std::byte* lent, contents held) override {
    lent_ = {lent, workspace_bytes_};
    factors_are_junk_ = held == contents::junk;
    for_each_part([&]<class Element>(Element*& start, const part& piece) {
      start = reinterpret_cast<Element*>(lent);
      lent += piece.padded_bytes();
    });
  }

  void check_arrays(const systems<T>& memory, optional_stream stream) const override {
    check_access({{"S", memory.S},
                  {"b", memory.b},
                  {"guess", memory.guess},
                  {"Pinv", memory.Pinv},
                  {"stop_rules", memory.stop_rules},
                  {"skip", memory.skip}},
                 {{"x", memory.x}, {"results", memory.results}, {"the workspace", lent_}}, stream);
  }

  void solve(batch_view<T> batch, optional_stream stream) override {
    const kernel_choice<T>& choice = batch.stop_rules != nullptr ? choice_ : choice_for(batch.common_rule);
    residua::detail::wait_unless_named(stream);
    clear_lent_parts(batch, choice, stream);
    if constexpr (has_pcg) {
      if (own_Pinv_ != nullptr) {
        builder_.enqueue(choices_.preconditioner, own_Pinv_, batch.first.S,
                         sizes_.shares_matrix ? nullptr : batch.skip, stream.get());
        batch.first.Pinv = own_Pinv_;
      }
    }
    launch(choice.kernel, choice.launch(sizes_.batch), stream.get(), batch, choice.work);
    residua::detail::wait_unless_named(stream);
  }

  void factor(cuda::std::span<const T> S, optional_stream stream) override {
    check_access({operand("S", S)}, {operand("the workspace", lent_)}, stream);
    const cuda::std::span<T> b(zeros_, sizes_.matrices() * sizes_.unknowns());
    batch_view<T> batch(sizes_, {S, b, b, {unread_results_, sizes_.matrices()}}, {.max_iterations = 0});
    batch.job = job::factor;
    launch_shape shape = choice_.launch(sizes_.matrices());
    if (sizes_.matrices() == 1 && choice_.work.blocks_per_system == 1)
      shape.threads = std::max<unsigned>(shape.threads, choice_.threads_for_one_system);
    residua::detail::wait_unless_named(stream);
    clear_lent_parts(batch, choice_, stream);
    launch(choice_.kernel, shape, stream.get(), batch, choice_.work);
    residua::detail::wait_unless_named(stream);
  }

  void build_preconditioner([[maybe_unused]] preconditioner kind, cuda::std::span<T> Pinv,
                            cuda::std::span<const T> S, optional_stream stream) override {
    check_access({operand("S", S)}, {operand("Pinv", Pinv)}, stream);
    residua::detail::wait_unless_named(stream);
    if constexpr (has_pcg) builder_.enqueue(kind, Pinv.data(), S.data(), nullptr, stream.get());
    residua::detail::wait_unless_named(stream);
  }

  [[nodiscard]] std::string_view path_name(const stop_rule<T>& stop) const override {
    return name_of(choice_for(stop).path);
  }

  [[nodiscard]] std::string reason() const override {
    const int blocks = choice_.work.blocks_per_system;
    return choice_.reason + "; " + (blocks == 1 ? "one block" : std::to_string(blocks) + " blocks") +
           " a system, with " + std::to_string(choice_.threads) + " threads and " +
           std::to_string(choice_.shared_bytes) + " bytes of shared memory" +
           (unrefined_ ? std::string(". A call with a tolerance, or for one pass, takes the ") +
                             name_of(unrefined_->path) + " path"
                       : "");
  }

  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  // One array of the workspace.
  struct part {
    std::size_t bytes;
    std::optional<int> filler;  // The first value of every byte, where that matters.

    // In a loan that is aligned as an allocation is, each part is too.
    [[nodiscard]] std::size_t padded_bytes() const { return ceil_div<std::size_t>(bytes, 256) * 256; }
  };

  [[nodiscard]] const kernel_choice<T>& choice_for(const stop_rule<T>& stop) const {
    const bool refines =
        stop.relative == stop_rule<T>::no_tolerance && stop.absolute == 0 && stop.max_iterations > 0;
    return unrefined_ && !refines ? *unrefined_ : choice_;
  }

  void check_access(std::initializer_list<operand> inputs, std::initializer_list<operand> outputs,
                    cuda::stream_ref stream) const {
    using residua::detail::intent;
    const auto check = device_.access_check(stream);
    for (const operand& array : inputs) {
      if (array.size > 0) check(array.name, array.data, intent::read);
    }
    for (const operand& array : outputs) {
      if (array.size > 0) check(array.name, array.data, intent::modify);
    }
  }

  static void prepare(kernel_choice<T>& choice, const device_traits& device) {
    residua::detail::allow_shared_memory(reinterpret_cast<const void*>(choice.kernel), device.shared_limit);
    choice.work.prefetches = choice.prefetch_bytes > 0;
  }

  // Calls visit(the pointer to it, part) for each part that the plan needs. The other pointers stay null,
  // which the kernels go by.
  template <class Visit>
  void for_each_part(const Visit& visit) {
    const auto need = [&]<class Element>(Element*& start, std::size_t count, std::optional<int> filler) {
      if (count > 0) visit(start, part{count * sizeof(Element), filler});
    };
    for (kernel_choice<T>* const choice : {&choice_, unrefined_ ? &*unrefined_ : nullptr}) {
      if (choice == nullptr) continue;
      block_work<T>& work = choice->work;
      need(work.vectors, sizes_.batch * choice->vector_elements, std::nullopt);
      // Ones are NaN, for a system that has not been factored, and an empty mailbox.
      need(work.factors, sizes_.matrices() * choice->factor_elements, 0xff);
      need(work.messages, sizes_.batch * choice->message_elements, 0xff);
      if (choice->path == path::grid && choice->message_elements == 0) {
        need(work.block_totals, sizes_.batch * block::detail::partial_rows * work.blocks_per_system,
             std::nullopt);
        need(work.barriers, sizes_.batch * barrier_spacing, 0);
      }
    }
    if (choices_.method == method::pcg && choices_.preconditioner != preconditioner::given)
      need(own_Pinv_, sizes_.matrices() * sizes_.matrix_elements(), std::nullopt);
    if (choices_.keep_factors) {
      need(zeros_, sizes_.matrices() * sizes_.unknowns(), 0);
      need(unread_results_, sizes_.matrices(), std::nullopt);
    }
  }

  void* allocate(const part& piece, const on_device& side) {
    const std::string action =
        "batched solver: allocating a workspace of " + std::to_string(piece.bytes) + " bytes";
    try {
      allocations_.emplace_back(piece.bytes, side);
    } catch (const cuda_error& failure) {
      throw cuda_error(failure.code(), action);
    }
    void* const memory = allocations_.back().data();
    workspace_bytes_ += piece.bytes;
    if (piece.filler) residua::detail::fill_workspace(memory, *piece.filler, piece.bytes, action);
    return memory;
  }

  // Fills only what this launch could read before it writes, or leave as junk for a later one. The mailboxes
  // and barriers are filled every time: junk there would hang the device, and a graph may be replayed after
  // its workspace has served something else.
  void clear_lent_parts(const batch_view<T>& batch, const kernel_choice<T>& choice, cuda::stream_ref stream) {
    if (lent_.empty()) return;
    const bool factors_all =
        !batch.uses_kept_factors() && batch.first.guess == nullptr && batch.skip == nullptr;
    const bool clears_factors = choices_.keep_factors && factors_are_junk_ && !factors_all;
    for_each_part([&](void* start, const part& piece) {
      const bool is_read = start == choice.work.messages || start == choice.work.barriers ||
                           (start == choice.work.factors && clears_factors) ||
                           (start == zeros_ && batch.job == job::factor);
      if (is_read && piece.filler) {
        check_cuda(cudaMemsetAsync(start, *piece.filler, piece.bytes, stream.get()),
                   "batched solver: clearing the workspace");
      }
    });
    factors_are_junk_ = false;
  }

  shape sizes_;
  options choices_;
  residua::detail::planned_device device_;
  std::conditional_t<has_pcg, preconditioner_builder<T, StateSize>, no_builder> builder_;
  kernel_choice<T> choice_{};
  std::optional<kernel_choice<T>> unrefined_;
  std::size_t workspace_bytes_ = 0;
  std::vector<residua::detail::buffer<std::byte>> allocations_;
  cuda::std::span<std::byte> lent_;
  bool factors_are_junk_ = false;
  T* own_Pinv_ = nullptr;
  // A kernel that only factors still takes a b of zeros, and gives results.
  T* zeros_ = nullptr;
  solve_result<T>* unread_results_ = nullptr;
};

}  // namespace residua::batched::detail
