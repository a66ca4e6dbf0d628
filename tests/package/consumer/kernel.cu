// A C++17 kernel that needs only residua::block.
#include <residua/block.cuh>

// NOLINTNEXTLINE(misc-use-internal-linkage): the library that this file makes exports it.
__global__ void multiply(float* y, const float* S, const float* v) { residua::bdmv<float, 4, 2>(y, S, v); }
