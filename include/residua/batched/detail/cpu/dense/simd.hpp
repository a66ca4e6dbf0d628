// A SIMD register of any width, on the vector types of GCC and clang.
//
// Nothing here names an instruction. Every function is inlined into a kernel, and so is compiled for the
// instruction set that runs the kernel; see instruction_set.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#define RESIDUA_SIMD_INLINE inline __attribute__((always_inline))

// GCC would copy a function for each of its callers' constants.
#ifdef __clang__
#define RESIDUA_COMPILED_ONCE __attribute__((noinline))
#else
#define RESIDUA_COMPILED_ONCE __attribute__((noinline, noclone))
#endif

// An array of registers stays out of memory only if the loops over it are unrolled, which -O2 does not do.
// nvcc's front end hands the pragma on to the host compiler, but warns that it does not know it.
#ifdef __CUDA_ARCH__
#define RESIDUA_SIMD_UNROLL
#elif defined(__NVCC__)
#define RESIDUA_SIMD_UNROLL \
  _Pragma("nv_diag_suppress 1675") _Pragma("GCC unroll 16") _Pragma("nv_diag_default 1675")
#else
#define RESIDUA_SIMD_UNROLL _Pragma("GCC unroll 16")
#endif

namespace residua::batched::detail {

inline constexpr int max_simd_bytes = 64;

template <class Count>
constexpr Count round_up(Count count, int multiple) {
  const auto step = static_cast<Count>(multiple);
  return (count + step - 1) / step * step;
}

// Asks for the cache lines of that many bytes. They need not exist.
template <std::size_t Bytes>
RESIDUA_SIMD_INLINE void prefetch(const void* first) {
  RESIDUA_SIMD_UNROLL
  for (std::size_t byte = 0; byte < Bytes; byte += 64)
    __builtin_prefetch(static_cast<const char*>(first) + byte);
}

// Every mask of leading or trailing lanes is a window of this.
alignas(max_simd_bytes) inline constexpr std::int64_t lane_masks[24] = {0,  0,  0,  0,  0,  0,  0,  0,
                                                                        -1, -1, -1, -1, -1, -1, -1, -1};

// nvcc's front end loses the attribute where a template's parameters are in it.
template <class T, int Bytes>
struct vector_types;

// NOLINTBEGIN(bugprone-macro-parentheses, modernize-use-using): an alias could not lower the alignment.
#define RESIDUA_DEFINE_VECTOR_TYPES(T, Word, bytes)                                         \
  template <>                                                                               \
  struct vector_types<T, bytes> {                                                           \
    using word = Word;                                                                      \
    typedef T native __attribute__((vector_size(bytes)));                                   \
    typedef Word words __attribute__((vector_size(bytes)));                                 \
    typedef T unaligned __attribute__((vector_size(bytes), aligned(sizeof(T)), may_alias)); \
  }
// NOLINTEND(bugprone-macro-parentheses, modernize-use-using)

RESIDUA_DEFINE_VECTOR_TYPES(float, std::int32_t, 8);
RESIDUA_DEFINE_VECTOR_TYPES(float, std::int32_t, 16);
RESIDUA_DEFINE_VECTOR_TYPES(float, std::int32_t, 32);
RESIDUA_DEFINE_VECTOR_TYPES(float, std::int32_t, 64);
RESIDUA_DEFINE_VECTOR_TYPES(double, std::int64_t, 16);
RESIDUA_DEFINE_VECTOR_TYPES(double, std::int64_t, 32);
RESIDUA_DEFINE_VECTOR_TYPES(double, std::int64_t, 64);

#undef RESIDUA_DEFINE_VECTOR_TYPES

template <class T, int Bytes>
struct simd {
  using word = typename vector_types<T, Bytes>::word;
  using native = typename vector_types<T, Bytes>::native;
  using words = typename vector_types<T, Bytes>::words;
  using unaligned = typename vector_types<T, Bytes>::unaligned;
  static constexpr int lanes = Bytes / static_cast<int>(sizeof(T));

  native value;

  static RESIDUA_SIMD_INLINE simd load(const T* from) { return {*reinterpret_cast<const unaligned*>(from)}; }
  RESIDUA_SIMD_INLINE void store(T* to) const { *reinterpret_cast<unaligned*>(to) = value; }

  RESIDUA_SIMD_INLINE simd operator+(const simd& other) const { return {value + other.value}; }
  RESIDUA_SIMD_INLINE simd operator-(const simd& other) const { return {value - other.value}; }
  RESIDUA_SIMD_INLINE simd operator*(const simd& other) const { return {value * other.value}; }
  RESIDUA_SIMD_INLINE simd operator*(T factor) const { return {value * factor}; }

  // Each is one expression, which the compiler fuses where the instruction set can.
  RESIDUA_SIMD_INLINE void add_product(const simd& a, const simd& b) { value += a.value * b.value; }
  RESIDUA_SIMD_INLINE void add_product(const simd& a, T b) { value += a.value * b; }
  RESIDUA_SIMD_INLINE void subtract_product(const simd& a, T b) { value -= a.value * b; }

  [[nodiscard]] RESIDUA_SIMD_INLINE simd abs() const {
    constexpr word all_but_sign = sizeof(T) == 4 ? INT32_MAX : INT64_MAX;
    return {reinterpret_cast<native>(reinterpret_cast<words>(value) & all_but_sign)};
  }

  // These keep from 0 to `lanes` lanes. The others become zero, even if they were NaN.
  [[nodiscard]] RESIDUA_SIMD_INLINE simd first(int count) const {
    return masked(2 * max_simd_bytes - count * static_cast<int>(sizeof(T)));
  }
  [[nodiscard]] RESIDUA_SIMD_INLINE simd last(int count) const {
    return masked(max_simd_bytes - (lanes - count) * static_cast<int>(sizeof(T)));
  }

  [[nodiscard]] RESIDUA_SIMD_INLINE T sum() const {
    T total = 0;
    RESIDUA_SIMD_UNROLL
    for (int lane = 0; lane < lanes; ++lane) total += value[lane];
    return total;
  }

  // One level of `sum_each`, for `Count` registers: the even or odd partial sums of this one and the next.
  template <int Count, int Odd>
  [[nodiscard]] RESIDUA_SIMD_INLINE simd half_with(const simd& next) const {
    return shuffled<Count, Odd>(next, std::make_integer_sequence<int, lanes>{});
  }

 private:
  [[nodiscard]] RESIDUA_SIMD_INLINE simd masked(int offset) const {
    const simd mask = load(reinterpret_cast<const T*>(reinterpret_cast<const char*>(lane_masks) + offset));
    return {reinterpret_cast<native>(reinterpret_cast<words>(value) & reinterpret_cast<words>(mask.value))};
  }

  // The first levels stay within groups of 16 bytes, and the others move whole groups. Either is one
  // instruction on every processor.
  static constexpr int source_lane(int lane, int count, int odd) {
    constexpr int group = 16 / static_cast<int>(sizeof(T));
    const int place = lane % group;
    if (count * group <= lanes) return (lane / group * 2 + odd) * group + place;
    return 2 * place / group * lanes + (lane - place) + 2 * place % group + odd;
  }

  template <int Count, int Odd, int... Lane>
  [[nodiscard]] RESIDUA_SIMD_INLINE simd shuffled(const simd& next,
                                                  std::integer_sequence<int, Lane...> /*lanes*/) const {
#ifdef __clang__
    return {__builtin_shufflevector(value, next.value, source_lane(Lane, Count, Odd)...)};
#else
    constexpr word sources[] = {source_lane(Lane, Count, Odd)...};
    words order;
    std::memcpy(&order, sources, sizeof order);
    return {__builtin_shuffle(value, next.value, order)};
#endif
  }
};

// Lane i of the result is the sum of the lanes of sums[i], for as many registers as there are lanes.
// Overwrites `sums`.
template <int Count, class V>
RESIDUA_SIMD_INLINE V sum_each(V* sums) {
  if constexpr (Count == 1) {
    return sums[0];
  } else {
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < Count / 2; ++i) {
      sums[i] = sums[2 * i].template half_with<Count, 0>(sums[2 * i + 1]) +
                sums[2 * i].template half_with<Count, 1>(sums[2 * i + 1]);
    }
    return sum_each<Count / 2>(sums);
  }
}

}  // namespace residua::batched::detail
