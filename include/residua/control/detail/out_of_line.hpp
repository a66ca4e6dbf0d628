// How the large free functions of the control solvers are kept out of line, for either side.
#pragma once

#include <residua/core/annotations.hpp>

// They call each other from so many places that, all inlined, a kernel takes minutes to compile. Under
// -rdc=true a function learns its kernel's limit on registers only if no other file can call it.
#ifdef __CUDACC_RDC__
#define RESIDUA_CONTROL_OUT_OF_LINE static __host__ __device__ __noinline__
#else
#define RESIDUA_CONTROL_OUT_OF_LINE RESIDUA_HOST_DEVICE_OUT_OF_LINE
#endif
