// The words and numbers of one line of text, whatever the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>

#include <residua/io/detail/describe_content.hpp>
#include <residua/io/detail/line_reader.hpp>

namespace residua::io::detail {

inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

// Unlike `from_chars`, this takes a plus sign, and never a mere prefix of the word: "1,5" is not 1.
template <class Number>
std::errc parse_number(std::string_view word, Number& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto [end, code] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? code : std::errc::invalid_argument;
}

// Whether a number in lower case that is out of range is too small, not too large. `from_chars` has one code
// for both.
inline bool underflows(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find('e'));
  const std::string_view power = digits.size() < text.size() ? text.substr(digits.size() + 1) : "0";
  std::ptrdiff_t exponent = 0;
  if (parse_number(power, exponent) != std::errc{}) return power.starts_with('-');
  const auto point = static_cast<std::ptrdiff_t>(std::min(digits.find('.'), digits.size()));
  return exponent < static_cast<std::ptrdiff_t>(digits.find_first_of("123456789")) - point;
}

// Takes words from the front of a line. `what` names the word wanted, for the message if there is none.
class line_parser {
 public:
  line_parser(std::string_view line, const line_reader& lines) : rest_(line), lines_(&lines) {
    skip_blanks(rest_);
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  // Empty at the end of the line.
  std::string_view word() {
    std::size_t length = 0;
    while (length < rest_.size() && !is_blank(rest_[length])) ++length;
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    skip_blanks(rest_);
    return taken;
  }

  std::size_t count(std::string_view what) {
    const std::string_view text = word();
    std::size_t value = 0;
    if (parse_number(text, value) != std::errc{}) fail_expecting(what, text);
    return value;
  }

  // Rounded once, to nearest. Overflow is refused, and underflow gives zero.
  template <std::floating_point Real>
  Real real(std::string_view what) {
    const std::string_view text = word();
    Real value = 0;
    return parse_number(text, value) == std::errc{} ? value : unusual_real<Real>(what, text);
  }

  void expect_end() const {
    if (!at_end()) fail_expecting("the end of the line", rest_);
  }

  [[noreturn]] void fail_expecting(std::string_view what, std::string_view found) const {
    lines_->fail("expected " + std::string(what) + ", found " +
                 (found.empty() ? "the end of the line" : quote(found)));
  }

 private:
  template <class Real>
  [[nodiscard]] Real unusual_real(std::string_view what, std::string_view text) const {
    std::string respelled = lower_case(text);
    std::ranges::replace(respelled, 'd', 'e');  // Fortran writes 1.5D+02.
    Real value = 0;
    const std::errc code = parse_number(respelled, value);
    if (code == std::errc{}) return value;
    if (code == std::errc::invalid_argument) fail_expecting(what, text);
    if (underflows(respelled)) return text.starts_with('-') ? -Real{0} : Real{0};
    lines_->fail(quote(text) + " does not fit in " + (std::same_as<Real, float> ? "float" : "double"));
  }

  std::string_view rest_;  // Never starts with a blank.
  const line_reader* lines_;
};

}  // namespace residua::io::detail
