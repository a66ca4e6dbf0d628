// The instruction sets that the kernels are compiled for, and which of them the processor has.
//
// A kernel is a function template over one of the types below, and is always inlined. `Set::run<kernel>` is
// the function that it is inlined into, and has the set's target. The set is thus part of the name of
// whatever uses its instructions, and no width or layout depends on a file's flags: the linker may keep any
// file's copy of any function.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// A processor that has one has those before it.
enum class instruction_set : std::uint8_t { baseline, avx2, avx512 };

inline constexpr instruction_set instruction_sets[] = {instruction_set::baseline, instruction_set::avx2,
                                                       instruction_set::avx512};

inline const char* name_of(instruction_set set) {
  if (set == instruction_set::baseline) return "baseline";
  return set == instruction_set::avx2 ? "AVX2" : "AVX-512";
}

constexpr int simd_bytes(instruction_set set) { return 16 << static_cast<int>(set); }

// SSE2 or NEON. Its members are what vector types cannot say, or what compilers translate badly.
struct baseline_set {
  static constexpr int bytes = simd_bytes(instruction_set::baseline);
  using doubles = simd<double, bytes>;

  template <auto Kernel, class... Arguments>
  RESIDUA_COMPILED_ONCE static auto run(Arguments... arguments) {
    return Kernel(arguments...);
  }

  static void widen(doubles& to, const float* from) { to.value = doubles::native{from[0], from[1]}; }

  // c = a b - c, rounded once.
  static void fused_multiply_subtract(doubles& c, const doubles& a, const doubles& b) {
    c.value = doubles::native{std::fma(a.value[0], b.value[0], -c.value[0]),
                              std::fma(a.value[1], b.value[1], -c.value[1])};
  }
};

#ifdef __x86_64__

// An attribute's text cannot be a template argument. Two instructions are spelt out, as <immintrin.h> would
// cost every file a second of parsing.
#define RESIDUA_DEFINE_X86_SET(name, features)                                                          \
  struct name##_set {                                                                                   \
    static constexpr int bytes = simd_bytes(instruction_set::name);                                     \
    using doubles = simd<double, bytes>;                                                                \
                                                                                                        \
    template <auto Kernel, class... Arguments>                                                          \
    RESIDUA_COMPILED_ONCE __attribute__((target(features))) static auto run(Arguments... arguments) {   \
      return Kernel(arguments...);                                                                      \
    }                                                                                                   \
    __attribute__((target(features))) static void widen(doubles& to, const float* from) {               \
      const auto narrow = simd<float, bytes / 2>::load(from);                                           \
      asm("vcvtps2pd {%1, %0|%0, %1}" : "=v"(to.value) : RESIDUA_REGISTER_OR_MEMORY(narrow.value));     \
    }                                                                                                   \
    __attribute__((target(features))) static void fused_multiply_subtract(doubles& c, const doubles& a, \
                                                                          const doubles& b) {           \
      asm("vfmsub231pd {%2, %1, %0|%0, %1, %2}" : "+v"(c.value) : "v"(a.value), "v"(b.value));          \
    }                                                                                                   \
  }

#ifdef __clang__  // Given the choice, it goes through the stack.
#define RESIDUA_REGISTER_OR_MEMORY "v"
#else
#define RESIDUA_REGISTER_OR_MEMORY "vm"
#endif

RESIDUA_DEFINE_X86_SET(avx2, "avx2,fma");
RESIDUA_DEFINE_X86_SET(avx512, "avx2,fma,avx512f,avx512dq,avx512vl");

#undef RESIDUA_REGISTER_OR_MEMORY
#undef RESIDUA_DEFINE_X86_SET

#endif

inline instruction_set widest_instruction_set() {
#ifdef __x86_64__
  __builtin_cpu_init();  // For a solver that is built before main.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512vl");
    return has_avx512 ? instruction_set::avx512 : instruction_set::avx2;
  }
#endif
  return instruction_set::baseline;
}

// Returns use(the type of a set that the processor has).
template <class Use>
auto with_instruction_set([[maybe_unused]] instruction_set set, Use use) {
#ifdef __x86_64__
  if (set == instruction_set::avx512) return use(avx512_set{});
  if (set == instruction_set::avx2) return use(avx2_set{});
#endif
  return use(baseline_set{});
}

// Points an entry of a table at a kernel.
template <auto Kernel, class Set, class Result, class... Arguments>
void bind_kernel(Set /*set*/, Result (*&entry)(Arguments...)) {
  entry = Set::template run<Kernel, Arguments...>;
}

// As many floats or doubles as a register has doubles.
template <class Set, class T>
RESIDUA_SIMD_INLINE typename Set::doubles load_as_doubles(const T* from) {
  if constexpr (std::is_same_v<T, double>) {
    return Set::doubles::load(from);
  } else {
    typename Set::doubles wide;
    Set::widen(wide, from);
    return wide;
  }
}

}  // namespace residua::batched::detail
