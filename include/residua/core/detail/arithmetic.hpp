// Scalar arithmetic for both sides, light enough for a caller's kernel.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <residua/core/annotations.hpp>

namespace residua::detail {

template <class T>
struct limits {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "T must be float or double");
  static constexpr bool single = std::is_same_v<T, float>;
  static constexpr T epsilon = single ? FLT_EPSILON : DBL_EPSILON;
  static constexpr T min_normal = single ? FLT_MIN : DBL_MIN;
  static constexpr T max = single ? FLT_MAX : DBL_MAX;
  static constexpr T infinity = INFINITY;
  static constexpr T nan = NAN;
};

// Data-centre GPUs do double arithmetic at half the rate of float, and the others at a 32nd or a 64th. There
// a float solve sums in pairs of floats instead. RESIDUA_SLOW_DOUBLE, as 0 or 1, overrides the choice.
// The architecture is that which the code was compiled for, such as 90, or 0 for the host.
static RESIDUA_HOST_DEVICE constexpr bool double_is_slow_on([[maybe_unused]] int architecture) {
#ifdef RESIDUA_SLOW_DOUBLE
  return RESIDUA_SLOW_DOUBLE != 0;
#else
  return architecture != 0 && architecture != 80 && architecture != 90 && architecture != 100;
#endif
}
#ifdef __CUDA_ARCH__
inline constexpr bool double_is_slow = double_is_slow_on(__CUDA_ARCH__ / 10);
#else
inline constexpr bool double_is_slow = double_is_slow_on(0);
#endif

// A value that the device's compiler cannot see through, so that nothing is computed from it any earlier.
template <class T>
RESIDUA_HOST_DEVICE T opaque(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    asm volatile("" : "+f"(value));
  } else if constexpr (std::is_same_v<T, double>) {
    asm volatile("" : "+d"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
#endif
  return value;
}

// Keeps an address in registers. The device's compiler may otherwise keep it as a base and an offset, and add
// them anew for each load.
template <class T>
RESIDUA_DEVICE const T* opaque_address(const T* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return address;
}

// The same for an address in global memory, which the compiler would no longer know it to be.
template <class T>
RESIDUA_DEVICE const T* opaque_global(const T* address) {
  address = opaque_address(address);
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

// The smallest positive number. It is a normal one where subnormals count as zero, as under --use_fast_math,
// which no macro reveals. So the hardware is asked, with a value that the compiler cannot see.
template <class T>
RESIDUA_HOST_DEVICE T least_positive() {
#ifdef __CUDA_ARCH__
  const T normal = limits<T>::single ? opaque(T{limits<T>::min_normal}) : limits<T>::min_normal;
#else
  const volatile T normal = limits<T>::min_normal;
#endif
  const T subnormal = normal * limits<T>::epsilon;
  return subnormal > 0 ? subnormal : limits<T>::min_normal;
}

template <class T>
RESIDUA_HOST_DEVICE constexpr T min_of(T a, T b) {
  return b < a ? b : a;
}

template <class T>
RESIDUA_HOST_DEVICE constexpr T max_of(T a, T b) {
  return a < b ? b : a;
}

template <class T>
RESIDUA_HOST_DEVICE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

// The least power of two that is at least `value`.
RESIDUA_HOST_DEVICE constexpr int power_of_two_above(int value) {
  int power = 1;
  while (power < value) power *= 2;
  return power;
}

// 1 / sqrt(value), within two units in the last place.
template <class T>
RESIDUA_HOST_DEVICE T inverse_root(T value) {
#ifdef __CUDA_ARCH__
  return rsqrt(value);
#else
  return 1 / std::sqrt(value);
#endif
}

// The same, except that the device takes a subnormal float for 0, which saves three instructions of four.
template <class T>
RESIDUA_HOST_DEVICE T quick_inverse_root(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (limits<T>::single) {
    float root;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(value));
    return root;
  }
#endif
  return inverse_root(value);
}

template <class T>
RESIDUA_HOST_DEVICE bool is_finite(T value) {
  return std::fabs(value) <= limits<T>::max;
}

// Whether a value and its reciprocal are both normal, and so have all their digits.
template <class T>
RESIDUA_HOST_DEVICE bool is_divisor(T value) {
  return std::fabs(value) >= limits<T>::min_normal && std::fabs(value) <= 1 / limits<T>::min_normal;
}

// a / b where is_divisor(b), without the range checks and branches of the device's own division. The
// correction step restores the last bit.
template <class T>
RESIDUA_HOST_DEVICE T quotient(T a, T b) {
#ifdef __CUDA_ARCH__
  T inverse;
  if constexpr (limits<T>::single) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    const double error = std::fma(-b, inverse, 1.0);  // Under 2^-19, and this step cubes it.
    inverse = std::fma(inverse, std::fma(error, error, error), inverse);
  }
  const T rough = a * inverse;
  return std::fma(std::fma(-rough, b, a), inverse, rough);
#else
  return a / b;
#endif
}

// The power of two at or below a positive value, held to where its reciprocal is normal too.
template <class T>
RESIDUA_HOST_DEVICE T power_of_two_below(T value) {
  using word = std::conditional_t<limits<T>::single, std::uint32_t, std::uint64_t>;
  constexpr int fraction_bits = (limits<T>::single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1;
  value = min_of(max_of(value, limits<T>::min_normal), 1 / limits<T>::min_normal);
  word bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits = bits >> fraction_bits << fraction_bits;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

// What rounding took from sum = a + b, exactly: Knuth's two-sum.
template <class T>
RESIDUA_HOST_DEVICE T addition_error(T a, T b, T sum) {
  const T absorbed = sum - a;
  return (a - (sum - absorbed)) + (b - absorbed);
}

// A sum of products in working precision.
template <class T>
struct plain_sum {
  T value = 0;

  RESIDUA_HOST_DEVICE void add_product(T a, T b) { value += a * b; }
  RESIDUA_HOST_DEVICE plain_sum operator+(plain_sum other) const { return {value + other.value}; }
};

}  // namespace residua::detail
