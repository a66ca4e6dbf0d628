// The recorder of encoder.cuh that puts kernels and WHILE nodes on a capturing stream.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>
#include <string>
#include <vector>

#include <residua/core/detail/arithmetic.hpp>
#include <residua/program/detail/lowering/capture.hpp>
#include <residua/program/detail/lowering/launch.cuh>
#include <residua/program/detail/lowering/pass_work.cuh>
#include <residua/runtime/detail/cuda_handles.hpp>

namespace residua::program::detail {

class graph_recorder {
 public:
  /// `body_streams` has an idle stream for each level of loops.
  graph_recorder(cudaStream_t stream, const std::vector<residua::detail::owned_stream>& body_streams,
                 unsigned multiprocessors)
      : stream_(stream), body_streams_(body_streams), multiprocessors_(multiprocessors) {}

  template <class Work>
  [[nodiscard]] unsigned blocks_for(std::size_t threads) const {
    return blocks_for(kernel_of<Work>(), Work::shared_bytes, threads);
  }

  template <class Work>
  void launch(const Work& work, std::size_t threads, const pass_uses& stage, const char* prefix) {
    launch(kernel_of<Work>(), &work, {blocks_for<Work>(threads), pass_threads, Work::shared_bytes}, stage,
           prefix);
  }

  template <class Work>
  void launch_blocks(const Work& work, unsigned blocks, const pass_uses& stage, const char* prefix) {
    residua::detail::load_kernel(kernel_of<Work>());
    launch(kernel_of<Work>(), &work, {blocks, pass_threads, Work::shared_bytes}, stage, prefix);
  }

  [[nodiscard]] cuda::stream_ref stream() const { return stream_; }

  void note_operator(std::string_view name) {
    // CUDA would only say "invalid argument", and later. Every copy is the same, so the first is looked at.
    if (!is_own_graph || !note("the kernels of " + std::string(name))) return;
    if (!std::ranges::all_of(nodes_of(capture_front::of(stream_).graph), is_resident))
      refuse(in_quotes(name) + " allocates, calls the host or copies to or from it, which a solve must not");
  }

  [[nodiscard]] loop_flag new_flag() const {
    loop_flag flag{true};
    check_cuda(cudaGraphConditionalHandleCreate(&flag.handle, capture_front::of(stream_).graph),
               "program: creating a loop's flag");
    return flag;
  }

  template <class Body>
  void repeat(loop_flag flag, const Body& body) {
    cudaStream_t outer = stream_;
    bodies.push_back(append_while_node(outer, flag.handle));
    stream_ = body_streams_.at(depth_++).get();
    capture_into(bodies.back(), stream_, body);
    --depth_;
    stream_ = outer;
  }

  bool is_own_graph = false;         ///< The caller's graph is neither described nor checked.
  std::vector<std::string> kernels;  ///< A line for each distinct one.
  std::vector<cudaGraph_t> bodies;

 private:
  // The grid is at most what runs at once, which bounds the number of partial sums.
  [[nodiscard]] unsigned blocks_for(const void* kernel, std::size_t shared_bytes, std::size_t threads) const {
    const unsigned resident =
        std::clamp(blocks_at_once(kernel, pass_threads, shared_bytes), 1U, max_pass_blocks);
    return static_cast<unsigned>(std::clamp<std::size_t>(
        residua::detail::ceil_div<std::size_t>(threads, pass_threads), 1, resident * multiprocessors_));
  }

  void launch(const void* kernel, const void* work, const launch_shape& shape, const pass_uses& stage,
              const char* prefix) {
    residua::detail::launch_erased(kernel, shape, stream_, {work});
    if (is_own_graph) note(prefix + stage.label() + ": " + shape.text());
  }

  bool note(const std::string& line) {
    if (std::ranges::find(kernels, line) != kernels.end()) return false;
    kernels.push_back(line);
    return true;
  }

  cudaStream_t stream_;
  const std::vector<residua::detail::owned_stream>& body_streams_;
  unsigned multiprocessors_;
  std::size_t depth_ = 0;
};

}  // namespace residua::program::detail
