// The checks as a plain program, which test_arm.py compiles for Arm.
#include <cstdio>
#include <exception>
#include <string>

#include "cpu/checks.hpp"

int main() try {
  const cpu_checks::instruction_set set = residua::batched::detail::widest_instruction_set();
  const std::string wrong = cpu_checks::all_of_them<float>(set) + cpu_checks::all_of_them<double>(set);
  std::fputs(wrong.c_str(), stdout);
  return wrong.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
