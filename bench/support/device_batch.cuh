// Copies of one block-tridiagonal system, made on the GPU, so that a large batch is quick to set up.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cuda/std/span>
#include <vector>

#include <residua/batched/problem.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/error.hpp>
#include <residua/runtime/side.hpp>

#include "support/host_case.hpp"

namespace bench {

template <class T>
class device_batch {
 public:
  device_batch(const tridiag_case& source, const residua::batched::shape& most)
      : S_(most.matrices() * most.matrix_elements(), residua::on_device{}),
        b_(most.batch * most.unknowns(), residua::on_device{}),
        x_(most.batch * most.unknowns(), residua::on_device{}),
        results_(most.batch, residua::on_device{}) {
    const auto [strips, rhs] = host_case<T>(source, 1, 0);
    repeat(S_.data(), strips, most.matrices());
    repeat(b_.data(), rhs, most.batch);
    residua::check_cuda(cudaDeviceSynchronize(), "filling a batch");
  }

  /// The first `sizes.batch` systems.
  [[nodiscard]] residua::batched::systems<T> memory(const residua::batched::shape& sizes) {
    return {.S = {S_.data(), sizes.matrices() * sizes.matrix_elements()},
            .b = {b_.data(), sizes.batch * sizes.unknowns()},
            .x = {x_.data(), sizes.batch * sizes.unknowns()},
            .results = {results_.data(), sizes.batch}};
  }

 private:
  static void repeat(T* all, const std::vector<T>& one, std::size_t copies) {
    const auto copy = [&](std::size_t to, const T* from, std::size_t count) {
      residua::check_cuda(cudaMemcpy(all + to, from, count * sizeof(T), cudaMemcpyDefault),
                          "filling a batch");
    };
    copy(0, one.data(), one.size());
    const std::size_t total = one.size() * copies;
    for (std::size_t done = one.size(); done < total; done *= 2)
      copy(done, all, std::min(done, total - done));
  }

  residua::detail::buffer<T> S_, b_, x_;
  residua::detail::buffer<residua::solve_result<T>> results_;
};

}  // namespace bench
