// The CPU back end: one thread a member, and with OpenMP as many members at once as there are threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include <residua/batched/detail/cpu/dense/aligned_rooms.hpp>
#include <residua/batched/detail/cpu/dense/instruction_set.hpp>
#include <residua/batched/detail/cpu/share_out.hpp>
#include <residua/control/detail/dense/cpu_group.hpp>
#include <residua/control/detail/host/backend_interface.hpp>
#include <residua/control/detail/host/validation.hpp>
#include <residua/control/options.hpp>
#include <residua/core/detail/exact_host_math.hpp>
#include <residua/runtime/side.hpp>

namespace residua::control::detail {

template <class T>
class cpu_backend final : public backend_interface<T> {
 public:
  cpu_backend(const shape& sizes, const options& choices, on_host side)
      : sizes_(sizes),
        side_(side),
        keeps_factors_(choices.keep_factors),
        borrows_(choices.borrows_workspace),
        layout_(layout::of(dimensions_of(sizes), by_columns::grain,
                           std::max(static_cast<int>(choices.segments), 1))),
        workers_(std::min(batched::detail::available_threads(), sizes.batch)),
        set_(batched::detail::widest_instruction_set()),
        kernels_(cpu_kernels::of(set_)),
        scratch_(workers_, static_cast<std::size_t>(layout_.scratch()), side) {
    residua::detail::require_exact_host_math<T>();
    const std::size_t rooms = keeps_factors_ ? sizes.batch : workers_;
    room_for(rooms, layout_.storage(true));
    storage_ = {rooms, layout_.storage(true), side, borrows_ && keeps_factors_};
  }

  void use_workspace(std::byte* lent, contents held) override {
    storage_.place_at(lent);
    if (held == contents::factors) return;
    for (std::size_t index = 0; index < sizes_.batch; ++index) factor_state::in(storage_[index]) = {};
  }

  void run(const call<T>& arguments, optional_stream /*stream*/) override {
    batched::detail::share_out(
        side_, sizes_.batch, layout_.matrices(), workers_, [&](std::size_t index, std::size_t worker) {
          const workspace<cpu_group> ws{
              {{&kernels_},
               placement::of(dimensions_of(sizes_), layout_, storage_[keeps_factors_ ? index : worker],
                             scratch_[worker])}};
          arguments.store(index, arguments.run(ws, ws.group.member.storage, index));
        });
  }

  [[nodiscard]] std::string explain() const override {
    return describe_order(layout_.segments) + ", on the CPU: one thread a member, " +
           std::to_string(workers_) + " at a time, with " + name_of(set_) + " instructions";
  }
  // What belongs to a worker is never borrowed, so that the size of a loan does not depend on the threads.
  [[nodiscard]] std::size_t workspace_bytes() const override {
    if (borrows_) return keeps_factors_ ? storage_.bytes() : 0;
    return storage_.bytes() + scratch_.bytes();
  }

 private:
  shape sizes_;
  on_host side_;
  bool keeps_factors_;
  bool borrows_;
  layout layout_;
  std::size_t workers_;
  batched::detail::instruction_set set_;
  cpu_kernels kernels_;
  batched::detail::aligned_rooms<double> storage_;
  batched::detail::aligned_rooms<double> scratch_;
};

}  // namespace residua::control::detail
