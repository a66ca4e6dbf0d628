// LQR and the constrained control problem: inside the caller's kernel, in C++17, and from C++20 on also in
// batches from the host.
#pragma once

#include <residua/control/in_kernel.cuh>

#if __cplusplus >= 202002L
#include <residua/control.hpp>
#include <residua/control/detail/host/gpu_backend.cuh>
#endif
