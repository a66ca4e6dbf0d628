// A fused convolution on a stream.
#pragma once

#include <cuda_runtime.h>

#include <concepts>
#include <cstddef>
#include <cuda/stream_ref>

#include <residua/mri/detail/toeplitz/fused_sequence.cuh>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

/// Left alone, the compiler spends registers on addresses, and the blocks of a 256 x 256 image take two
/// waves.
template <class Step>
inline constexpr unsigned resident_blocks = (Step::fft_type::values < 32 ? 512 : 256) / Step::threads;

template <class Step>
__global__ void __launch_bounds__(Step::threads, resident_blocks<Step>) fused_kernel(Step step, gate entry) {
  if (entry.closed()) return;
  __shared__ float2 shared[Step::shared_elements];
  step(reinterpret_cast<complex<float>*>(shared));
}

/// A template, so that only a program that convolves on the device compiles the kernels.
template <std::same_as<cuda::stream_ref> Stream>
void launch_fused_product(const fused_product& product, Stream stream) {
  run_fused_product(product, [&]<class Step>(const Step& step) {
    launch(fused_kernel<Step>, {static_cast<unsigned>(step.blocks()), Step::threads}, stream.get(), step,
           product.entry);
  });
}

}  // namespace residua::detail
