// The baseline: block Cholesky as one would first write it. One block walks the knots in order, with a thread
// for each column of [D | R | b], and there is no status and no residual.
#pragma once

#include <cstddef>

namespace bench {

inline std::size_t serial_cholesky_shared_bytes(int n) { return sizeof(float) * 2 * n * (2 * n + 1); }

// [D - W'W | R | b - W'y], with W and y from the last knot, which is null at the first.
template <int n>
__device__ void gather_knot(float* now, const float* last, const float* strip, const float* b) {
  constexpr int width = 2 * n + 1;
  for (auto item = static_cast<int>(threadIdx.x); item < n * width; item += static_cast<int>(blockDim.x)) {
    const int i = item / width;
    const int j = item % width;
    float value = j < 2 * n ? strip[i * 3 * n + n + j] : b[i];
    if (last != nullptr && (j < n || j == 2 * n)) {
      for (int k = 0; k < n; ++k) value -= last[k * width + n + i] * last[k * width + (j < n ? n + j : j)];
    }
    now[item] = value;
  }
  __syncthreads();
}

// Multiplies by G^-1, which gives [G' | W | y], in `now` and in `kept`.
template <int n>
__device__ void eliminate_knot(float* now, float* kept) {
  constexpr int width = 2 * n + 1;
  const auto rank = static_cast<int>(threadIdx.x);
  const auto threads = static_cast<int>(blockDim.x);
  for (int p = 0; p < n; ++p) {
    if (rank > p && rank < width) {
      const float multiple = now[p * width + rank] / now[p * width + p];
      for (int i = p + 1; i < n; ++i) now[i * width + rank] -= now[p * width + i] * multiple;
    }
    __syncthreads();
  }
  for (int item = rank; item < n * width; item += threads)
    kept[item] = now[item] * rsqrtf(now[item / width * (width + 1)]);
  __syncthreads();
  for (int item = rank; item < n * width; item += threads) now[item] = kept[item];
  __syncthreads();
}

/// `factors` has n (2n + 1) elements for each knot of each system. Needs at least 2n + 1 threads.
template <int n>
__global__ void serial_cholesky(const float* S, const float* b, float* x, float* factors, int knots) {
  constexpr int width = 2 * n + 1;
  extern __shared__ float buffers[];
  const std::size_t first_row = std::size_t{blockIdx.x} * knots * n;
  const auto rank = static_cast<int>(threadIdx.x);

  for (int knot = 0; knot < knots; ++knot) {
    const std::size_t row = first_row + knot * n;
    float* now = buffers + knot % 2 * n * width;
    gather_knot<n>(now, knot > 0 ? buffers + (1 - knot % 2) * n * width : nullptr, S + row * 3 * n, b + row);
    eliminate_knot<n>(now, factors + row * width);
  }

  // Backward: G' x = y - W x(next).
  for (int knot = knots - 1; knot >= 0; --knot) {
    const float* row = factors + (first_row + knot * n + min(rank, n - 1)) * width;
    float* solved = buffers + knot % 2 * n;
    const float* next = buffers + (1 - knot % 2) * n;
    float value = row[2 * n];
    for (int k = 0; k < n && knot + 1 < knots; ++k) value -= row[n + k] * next[k];
    for (int p = n - 1; p >= 0; --p) {
      if (rank == p) x[first_row + knot * n + p] = solved[p] = value / row[p];
      __syncthreads();
      if (rank < p) value -= row[p] * solved[p];
    }
  }
}

}  // namespace bench
