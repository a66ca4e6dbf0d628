// Execution-space annotations that a plain host compiler also accepts.
#pragma once

// RESIDUA_HOST_DEVICE marks a function of your own, such as an operator's `row`, for both sides. The other
// macros are internal.
#ifdef __CUDACC__
#define RESIDUA_HOST_DEVICE __host__ __device__ __forceinline__
#define RESIDUA_DEVICE __device__ __forceinline__
#else
#define RESIDUA_HOST_DEVICE inline
#define RESIDUA_DEVICE inline
#endif

// Under -rdc=true a function does not learn its kernel's limit on registers, and one that passes it is
// refused.
#if defined(__CUDACC__) && !defined(__CUDACC_RDC__)
#define RESIDUA_DEVICE_OUT_OF_LINE __device__ __noinline__
#define RESIDUA_HOST_DEVICE_OUT_OF_LINE __host__ __device__ __noinline__
#else
#define RESIDUA_DEVICE_OUT_OF_LINE RESIDUA_DEVICE
#define RESIDUA_HOST_DEVICE_OUT_OF_LINE RESIDUA_HOST_DEVICE
#endif

// Precedes a host-device template whose argument is a host-only type in one use and device-only in another.
#ifdef __NVCC__
#define RESIDUA_CALLS_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define RESIDUA_CALLS_EITHER_SIDE
#endif

// Unrolling decides what lives in registers on the device; host compilers choose for themselves.
#ifdef __CUDA_ARCH__
#define RESIDUA_PRAGMA(text) _Pragma(#text)
#define RESIDUA_UNROLL _Pragma("unroll")
#define RESIDUA_UNROLL_BY(count) RESIDUA_PRAGMA(unroll count)
#else
#define RESIDUA_UNROLL
#define RESIDUA_UNROLL_BY(count)
#endif
