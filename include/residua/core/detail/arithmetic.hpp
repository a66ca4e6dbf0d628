// The scalar arithmetic that makes a reported residual true: sums in higher precision, norms of any range.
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

// The smallest positive number. It is a normal one where subnormals count as zero, as under --use_fast_math,
// which no macro reveals. So the hardware is asked, with a value that the compiler cannot see.
template <class T>
RESIDUA_HOST_DEVICE T least_positive() {
#ifdef __CUDA_ARCH__
  T normal = limits<T>::min_normal;
  if constexpr (limits<T>::single) asm volatile("" : "+f"(normal));
#else
  const volatile T normal = limits<T>::min_normal;
#endif
  const T subnormal = normal * limits<T>::epsilon;
  return subnormal > 0 ? subnormal : limits<T>::min_normal;
}

template <class T>
RESIDUA_HOST_DEVICE constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
RESIDUA_HOST_DEVICE constexpr T larger(T a, T b) {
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
  value = smaller(larger(value, limits<T>::min_normal), 1 / limits<T>::min_normal);
  word bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits = bits >> fraction_bits << fraction_bits;
  memcpy(&value, &bits, sizeof bits);
  return value;
}

// A sum of products in working precision.
template <class T>
struct plain_sum {
  T value = 0;

  RESIDUA_HOST_DEVICE void add_product(T a, T b) { value += a * b; }
  RESIDUA_HOST_DEVICE plain_sum operator+(plain_sum other) const { return {value + other.value}; }
};

// A sum of products in about twice the precision of T, beside the sum of their magnitudes. Near a solution,
// b - S x cancels to the size of T's rounding errors, so evaluating it in T would report noise.
template <class T>
struct wide_sum;

template <>
struct wide_sum<float> {
  double value = 0;
  float magnitude = 0;

  RESIDUA_HOST_DEVICE void add_product(float a, float b) {
    value += widen(a) * b;
    magnitude += std::fabs(a) * std::fabs(b);
  }
  RESIDUA_HOST_DEVICE wide_sum operator+(const wide_sum& other) const {
    return {value + other.value, magnitude + other.magnitude};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE float subtracted_from(float b) const {
    return static_cast<float>(b - value);
  }

 private:
  // Volatile, or the compiler hoists the conversion of a whole matrix tile out of the restart loop and
  // spills.
  static RESIDUA_HOST_DEVICE double widen(float narrow) {
#ifdef __CUDA_ARCH__
    double wide;
    asm volatile("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(narrow));
    return wide;
#else
    return narrow;
#endif
  }
};

// The sum is value + error, where `error` collects what each product and addition rounded away.
template <>
struct wide_sum<double> {
  double value = 0;
  double error = 0;
  double magnitude = 0;

  RESIDUA_HOST_DEVICE void add_product(double a, double b) {
#ifdef __CUDA_ARCH__
    const double product = __dmul_rn(a, b);  // Never fused into the addition that follows.
#else
    const double product = a * b;
#endif
    *this = *this + wide_sum{product, std::fma(a, b, -product), std::fabs(product)};
  }
  RESIDUA_HOST_DEVICE wide_sum operator+(const wide_sum& other) const {
    const double sum = value + other.value;
    const double absorbed = sum - value;
    const double lost = (value - (sum - absorbed)) + (other.value - absorbed);
    return {sum, error + (other.error + lost), magnitude + other.magnitude};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double subtracted_from(double b) const { return (b - value) - error; }
};

// A sum of squares that neither overflows nor underflows for any finite T.
template <class T>
struct square_sum;

template <>
struct square_sum<float> {
  double squares = 0;

  RESIDUA_HOST_DEVICE void add(float value) { squares += static_cast<double>(value) * value; }
  RESIDUA_HOST_DEVICE square_sum operator+(square_sum other) const { return {squares + other.squares}; }
  [[nodiscard]] RESIDUA_HOST_DEVICE float root() const {
#ifdef __CUDA_ARCH__
    double inverse;  // It has 20 bits, and one step of Newton's method then gives more than a float needs.
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(squares));
    const double rough = squares * inverse;
    const bool is_own_root = squares == 0 || squares > DBL_MAX;
    return static_cast<float>(is_own_root ? squares
                                          : std::fma(std::fma(-rough, rough, squares), inverse / 2, rough));
#else
    return static_cast<float>(std::sqrt(squares));
#endif
  }
};

// No type is wider, so tiny and huge values are scaled into range and summed apart.
template <>
struct square_sum<double> {
  double tiny = 0;
  double middle = 0;
  double huge = 0;

  RESIDUA_HOST_DEVICE void add(double value) {
    const double size = std::fabs(value);
    if (size < 0x1p-450) {
      tiny += (size * up) * (size * up);
    } else if (size > 0x1p450) {
      huge += (size * down) * (size * down);
    } else {
      middle += size * size;  // NaN lands here.
    }
  }
  RESIDUA_HOST_DEVICE square_sum operator+(const square_sum& other) const {
    return {tiny + other.tiny, middle + other.middle, huge + other.huge};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double root() const {
    const bool any_huge = huge != 0;
    const bool only_tiny = !any_huge && middle == 0;
    if (only_tiny) return std::sqrt(tiny) * down;
    return std::sqrt(any_huge ? huge + middle * down * down : middle + tiny * down * down) *
           (any_huge ? up : 1);
  }

 private:
  static constexpr double up = 0x1p600;
  static constexpr double down = 0x1p-600;
};

}  // namespace residua::detail
