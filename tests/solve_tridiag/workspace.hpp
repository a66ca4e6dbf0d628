// A folder of input files, and the tool to run on them.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include <residua/io/npy_reader.hpp>
#include <residua/io/npy_writer.hpp>

#include "io/scratch_folder.hpp"
#include "solve_tridiag/process.hpp"
#include "solve_tridiag/systems.hpp"
#include "support/gpu.hpp"

using Catch::Matchers::ContainsSubstring;

// The types of a TEMPLATE_TEST_CASE, so that a missing GPU skips only its own half.
struct on_cpu {
  static std::string device() { return "cpu"; }
};
struct on_gpu {
  static std::string device() {
    REQUIRE_GPU();
    return "gpu";
  }
};

struct outcome {
  int status;
  std::string out, err;

  /// Throws unless standard output is one JSON value and nothing else.
  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// Runs a command to its end.
inline outcome run_command(const arguments& command, const std::string& in = "/dev/null") {
  const scratch_folder streams;
  const int status = process(command, in, streams / "out", streams / "err").wait();
  outcome ended{status, contents_of(streams / "out"), contents_of(streams / "err")};
  UNSCOPED_INFO("standard error: " << ended.err);
  return ended;
}

struct workspace {
  std::string device = "cpu";
  scratch_folder folder{};
  std::string S = folder / "S.npy";
  std::string b = folder / "b.npy";
  std::string guess = folder / "guess.npy";
  std::string x = folder / "x.npy";

  template <class T>
  static void save(const std::string& path, const std::vector<std::size_t>& shape,
                   const std::vector<double>& values) {
    residua::io::write_npy(path, shape, std::vector<T>(values.begin(), values.end()));
  }

  template <class T>
  void save(const systems& given) const {
    save<T>(S, given.matrix_shape(), given.S);
    save<T>(b, given.vector_shape(), given.b);
  }

  [[nodiscard]] arguments command(const arguments& flags) const {
    arguments words{SOLVE_TRIDIAG, S, b, "-o", x, "--device", device};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  [[nodiscard]] outcome run(const arguments& flags = {}) const { return run_command(command(flags)); }

  /// Runs with --json, and returns the report.
  [[nodiscard]] nlohmann::json report(arguments flags, int expected_status) const {
    flags.emplace_back("--json");
    const outcome ended = run(flags);
    REQUIRE(ended.status == expected_status);
    return ended.json();
  }

  /// Runs what must be refused without a trace on disk or standard output, and returns the message.
  [[nodiscard]] std::string refusal(const arguments& flags = {"--json"}) const {
    const auto files = folder.names();
    const outcome ended = run(flags);
    CHECK(ended.status == 2);
    CHECK(ended.out.empty());
    CHECK(folder.names() == files);
    return ended.err;
  }

  [[nodiscard]] std::vector<double> solution() const { return residua::io::read_npy<double>(x).values; }
  [[nodiscard]] std::vector<std::size_t> solution_shape() const { return residua::io::npy_reader(x).shape(); }
  [[nodiscard]] std::string solution_type() const { return to_string(residua::io::npy_reader(x).type()); }
};
