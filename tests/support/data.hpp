// Access to the optional data sets, which the environment variable RESIDUA_DATA names.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <filesystem>
#include <string>

/// The path of `relative` among the data sets. Skips the test where there are none.
inline std::filesystem::path require_data(const std::string& relative) {
  const char* root = std::getenv("RESIDUA_DATA");
  if (root == nullptr || *root == '\0') SKIP("needs RESIDUA_DATA");
  std::filesystem::path path = std::filesystem::path(root) / relative;
  if (!std::filesystem::exists(path)) SKIP("RESIDUA_DATA has no " << relative);
  return path;
}
