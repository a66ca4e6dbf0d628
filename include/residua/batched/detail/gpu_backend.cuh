// The GPU back end: it allocates and configures when it is built, and afterwards only launches.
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

// To choose among kernels is to instantiate them all, so nothing here may name those of a method that is left
// out.
template <class T, std::uint32_t StateSize, method Method>
class gpu_backend final : public backend_interface<T> {
  static constexpr bool has_pcg = Method != method::cholesky;
  static constexpr bool has_cholesky = Method != method::pcg;

 public:
  // `choices.method` is not automatic, and `Method` has it.
  gpu_backend(const shape& sizes, const options& choices, const on_device& side)
      : sizes_(sizes), kind_(choices.preconditioner), device_("batched solver"), builder_(sizes) {
    const device_traits device = device_traits::of(device_.number());
    if constexpr (has_pcg) {
      if (choices.method == method::pcg) choice_ = choose_pcg<T, StateSize>(sizes, choices.path, device);
    }
    if constexpr (has_cholesky) {
      if (choices.method != method::pcg) {
        const cholesky_choice<T> chosen = choose_cholesky<T, StateSize>(sizes, choices, device);
        choice_ = chosen.usual;
        unrefined_ = chosen.unrefined;
      }
    }
    if (choices.path != path::automatic) choice_.reason = "it was asked for";
    prepare(choice_, device, side);
    if (unrefined_) prepare(*unrefined_, device, side);
    if (choices.method == method::pcg && kind_ != preconditioner::given)
      own_Pinv_ = allocate<T>(sizes.matrices() * sizes.matrix_elements(), side).data();
    if (choices.keep_factors) {
      factoring_.b = factoring_.x = allocate<T>(sizes.matrices() * sizes.unknowns(), side, 0);
      factoring_.results = allocate<solve_result<T>>(sizes.matrices(), side);
    }
  }

  void check_arrays(const systems<T>& memory, optional_stream stream) const override {
    check_access({{"S", memory.S},
                  {"b", memory.b},
                  {"guess", memory.guess},
                  {"Pinv", memory.Pinv},
                  {"stop_rules", memory.stop_rules},
                  {"skip", memory.skip}},
                 {{"x", memory.x}, {"results", memory.results}}, stream);
  }

  void solve(batch_view<T> batch, optional_stream stream) override {
    residua::detail::wait_unless_named(stream);
    if constexpr (has_pcg) {
      if (own_Pinv_ != nullptr) {
        builder_.enqueue(kind_, own_Pinv_, batch.first.S, sizes_.shares_matrix ? nullptr : batch.skip,
                         stream.get());
        batch.first.Pinv = own_Pinv_;
      }
    }
    const kernel_choice<T>& choice = batch.stop_rules != nullptr ? choice_ : choice_for(batch.common_rule);
    launch(choice.kernel, choice.launch(sizes_.batch), stream.get(), batch, choice.work);
    residua::detail::wait_unless_named(stream);
  }

  void factor(cuda::std::span<const T> S, optional_stream stream) override {
    check_access({operand("S", S)}, {}, stream);
    factoring_.S = S;
    batch_view<T> batch(sizes_, factoring_, {.max_iterations = 0});
    batch.job = job::factor;
    launch_shape shape = choice_.launch(sizes_.matrices());
    if (sizes_.matrices() == 1 && choice_.work.blocks_per_system == 1)
      shape.threads = std::max<unsigned>(shape.threads, choice_.threads_for_one_system);
    residua::detail::wait_unless_named(stream);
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

  void prepare(kernel_choice<T>& choice, const device_traits& device, const on_device& side) {
    residua::detail::allow_shared_memory(reinterpret_cast<const void*>(choice.kernel), device.shared_limit);
    block_work<T>& work = choice.work;
    work.prefetches = choice.prefetch_bytes > 0;
    work.vectors = allocate<T>(sizes_.batch * choice.vector_elements, side).data();
    // Ones are NaN, for a system that has not been factored, and an empty mailbox.
    work.factors = allocate<T>(sizes_.matrices() * choice.factor_elements, side, 0xff).data();
    work.messages = allocate<T>(sizes_.batch * choice.message_elements, side, 0xff).data();
    if (choice.path == path::grid && work.messages == nullptr) {
      const std::size_t totals = sizes_.batch * block::detail::partial_rows * work.blocks_per_system;
      work.block_totals = allocate<T>(totals, side).data();
      work.barriers = allocate<unsigned>(sizes_.batch * barrier_spacing, side, 0).data();
    }
  }

  // Null for no elements. `filler` is the value of every byte.
  template <class Element>
  cuda::std::span<Element> allocate(std::size_t count, const on_device& side,
                                    std::optional<int> filler = std::nullopt) {
    const std::size_t bytes = count * sizeof(Element);
    if (bytes == 0) return {};
    const std::string action =
        "batched solver: allocating a workspace of " + std::to_string(bytes) + " bytes";
    try {
      allocations_.emplace_back(bytes, side);
    } catch (const cuda_error& failure) {
      throw cuda_error(failure.code(), action);
    }
    void* const memory = allocations_.back().data();
    workspace_bytes_ += bytes;
    if (filler) residua::detail::fill_workspace(memory, *filler, bytes, action);
    return {static_cast<Element*>(memory), count};
  }

  shape sizes_;
  preconditioner kind_;
  residua::detail::planned_device device_;
  std::conditional_t<has_pcg, preconditioner_builder<T, StateSize>, no_builder> builder_;
  kernel_choice<T> choice_{};
  std::optional<kernel_choice<T>> unrefined_;
  std::size_t workspace_bytes_ = 0;
  std::vector<residua::detail::buffer<std::byte>> allocations_;
  T* own_Pinv_ = nullptr;
  systems<T> factoring_;  // A kernel that only factors still takes a b of zeros, and gives results.
};

}  // namespace residua::batched::detail
