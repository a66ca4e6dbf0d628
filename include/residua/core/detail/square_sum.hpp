// Sums of squares that neither overflow nor underflow for any finite values.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::detail {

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

// No type is wider, so tiny and huge values are scaled into range and summed apart, as in Blue's norm.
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

// 2^power, or zero where that would not be a normal number.
RESIDUA_HOST_DEVICE float float_power_of_two(int power) {
  const auto bits = static_cast<std::uint32_t>(max_of(power + FLT_MAX_EXP - 1, 0)) << (FLT_MANT_DIG - 1);
  float result = 0;
  memcpy(&result, &bits, sizeof bits);
  return result;
}

// As square_sum<float>, for where `double_is_slow`. The sum is (value + error) * 4^exponent. The exponent is
// stored with a bias, so that zero bytes are an empty sum.
struct float_pair_square_sum {
  float value = 0;
  float error = 0;
  int biased_exponent = 0;

  RESIDUA_HOST_DEVICE void add(float term) {
    std::uint32_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    const int own = static_cast<int>(bits >> (FLT_MANT_DIG - 1) & 0xff) - (FLT_MAX_EXP - 1);
    const int held = min_of(max_of(own, -max_exponent), int{max_exponent});
    const float scaled = term * float_power_of_two(-held);
    *this = *this + float_pair_square_sum{scaled * scaled, 0, held + max_exponent};
  }
  RESIDUA_HOST_DEVICE float_pair_square_sum operator+(const float_pair_square_sum& other) const {
    const int common = max_of(biased_exponent, other.biased_exponent);
    const float own_factor = float_power_of_two(2 * (biased_exponent - common));
    const float other_factor = float_power_of_two(2 * (other.biased_exponent - common));
    const float a = value * own_factor;
    const float b = other.value * other_factor;
    const float sum = a + b;
    if (!is_finite(sum)) return {sum, 0, common};
    const float rest = (error * own_factor + other.error * other_factor) + addition_error(a, b, sum);
    return {sum + rest, rest - ((sum + rest) - sum), common};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE float root() const {
    return std::sqrt(value) * float_power_of_two(biased_exponent - max_exponent);
  }

 private:
  static constexpr int max_exponent = FLT_MAX_EXP - 2;  // Up to here, 2^e and 2^-e are both normal.
};

// A few digits of the norm of floats or doubles, in two registers. The sum is value * 4^exponent.
struct rough_square_sum {
  float value = 0;
  int exponent = min_exponent;

  template <class T>
  static RESIDUA_HOST_DEVICE rough_square_sum of(T term) {
    int own = 0;
    const auto fraction = static_cast<float>(std::frexp(term, &own));
    if (fraction == 0) return {};
    return {fraction * fraction, is_finite(fraction) ? own : DBL_MAX_EXP};
  }
  RESIDUA_HOST_DEVICE rough_square_sum operator+(const rough_square_sum& other) const {
    const int common = max_of(exponent, other.exponent);
    return {value * float_power_of_two(2 * (exponent - common)) +
                other.value * float_power_of_two(2 * (other.exponent - common)),
            common};
  }
  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE T root() const {
    return std::ldexp(T{std::sqrt(value)}, exponent);
  }

 private:
  static constexpr int min_exponent = DBL_MIN_EXP - DBL_MANT_DIG;
};

}  // namespace residua::detail
