// How the tool behaves towards a shell: flags, streams, files and signals.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "solve_tridiag/workspace.hpp"

namespace {

struct with_a_system : workspace {
  with_a_system() { save<float>(given); }
  systems given = random_systems(2, 30, 4);
};

arguments prefixed(arguments prefix, const arguments& command) {
  prefix.insert(prefix.end(), command.begin(), command.end());
  return prefix;
}

}  // namespace

TEST_CASE("help lists the flags, and a bare call asks for files") {
  const outcome help = run_command({SOLVE_TRIDIAG, "--help"});
  CHECK(help.status == 0);
  for (const char* flag : {"--output", "--guess", "--method", "--refine", "--precond", "--device",
                           "--precision", "--tol", "--max-iters", "--repeat", "--json"}) {
    CHECK_THAT(help.out, ContainsSubstring(flag));
  }
  const outcome bare = run_command({SOLVE_TRIDIAG});
  CHECK(bare.status == 2);
  CHECK_THAT(bare.err, ContainsSubstring("is required") && ContainsSubstring("--help"));
}

TEST_CASE_METHOD(with_a_system, "a bad flag is refused by name") {
  const auto [flag, value] = GENERATE(table<std::string, std::string>({
      {"--tol", "-1"},
      {"--tol", "nan"},
      {"--tol", "inf"},
      {"--tol", "1e-400"},
      {"--tol", "1,5"},
      {"--tol", ""},
      {"--max-iters", "-1"},
      {"--max-iters", "4294967296"},
      {"--max-iters", "2.5"},
      {"--refine", "-1"},
      {"--refine", "1.5"},
      {"--repeat", "0"},
      {"--precond", ""},
      {"--precond", "ilu"},
      {"--precision", "half"},
      {"--method", "lu"},
      {"--guess", ""},
      {"--unknown", "1"},
  }));
  CHECK_THAT(refusal({flag, value}), ContainsSubstring(flag));
}

TEST_CASE("a count is decimal, however it is written") {
  const workspace files;
  files.save<double>(scalar_system(2, -1, std::vector<double>(200, 1)));
  CHECK(files.report({"--method", "pcg", "--max-iters", GENERATE("10", "010", "1e1")}, 1).at("iterations") ==
        10);
}

TEST_CASE("the summary says when the precision kept the default tolerance out of reach") {
  const workspace files;
  files.save<float>(scalar_system(2, -1, std::vector<double>(200, 0.1)));
  const std::string method = GENERATE("cholesky", "pcg");
  CHECK_THAT(files.run({"--method", method}).out,
             ContainsSubstring("converged") && ContainsSubstring("the residual is above 1e-05"));
  CHECK_THAT(files.run({"--method", method, "--precision", "double"}).out,
             ContainsSubstring("converged") && !ContainsSubstring("the residual is above"));
}

TEST_CASE_METHOD(with_a_system, "auto is cholesky, unless a flag belongs to pcg") {
  const auto [flags, is_pcg] = GENERATE(table<arguments, bool>({
      {arguments{}, false},
      {{"--method", "auto", "--tol", "1e-4", "--max-iters", "50"}, false},
      {{"--refine", "1", "--tol", "0"}, false},
      {{"--method", "cholesky", "--tol", "0", "--max-iters", "2"}, false},
      {{"--method", "pcg"}, true},
      {{"--precond", "stair"}, true},
      {{"--method", "auto", "--tol", "0", "--max-iters", "2"}, true},
  }));
  CAPTURE(flags);
  const outcome ended = run(flags);
  CHECK(ended.status == 0);
  CHECK_THAT(ended.out, ContainsSubstring(is_pcg ? "method      PCG" : "method      Block Cholesky"));
  CHECK(ContainsSubstring("\nprecond ").match(ended.out) == is_pcg);
}

TEST_CASE_METHOD(with_a_system, "flags of different methods are refused together, by name") {
  const arguments flags = GENERATE(arguments{"--method", "pcg", "--refine", "2"},
                                   arguments{"--method", "cholesky", "--precond", "stair"},
                                   arguments{"--refine", "0", "--precond", "none"});
  CHECK_THAT(refusal(flags), ContainsSubstring(flags[0]) && ContainsSubstring(flags[2]));
}

TEST_CASE_METHOD(with_a_system, "the summary names the problem, the result and the output") {
  const outcome ended = run();
  CHECK(ended.status == 0);
  CHECK_THAT(ended.out, ContainsSubstring("batch 2, knots 30, n 4, float") &&
                            ContainsSubstring("converged") && ContainsSubstring(x));
}

TEST_CASE_METHOD(with_a_system, "without a GPU, auto says that it uses the CPU and gpu fails") {
  const arguments hide_gpus{"env", "CUDA_VISIBLE_DEVICES="};
  device = "gpu";
  const outcome forced = run_command(prefixed(hide_gpus, command({})));
  CHECK(forced.status == 2);
  CHECK_THAT(forced.err, ContainsSubstring("no GPU"));
  CHECK_FALSE(std::filesystem::exists(x));

  device = "auto";
  const outcome automatic = run_command(prefixed(hide_gpus, command({"--json"})));
  CHECK(automatic.status == 0);
  CHECK(automatic.json().at("device") == "cpu");
  CHECK_THAT(automatic.err, ContainsSubstring("using the CPU"));
}

TEST_CASE_METHOD(with_a_system, "auto takes the GPU where there is one") {
  REQUIRE_GPU();
  device = "auto";
  CHECK(report({}, 0).at("device") == "gpu");
}

TEST_CASE_METHOD(with_a_system, "a file name need not be text") {
  x = folder / "\"\\\n\xff.npy";
  CHECK(report({}, 0).at("status") == "converged");
  CHECK(given.error(solution()) < 1e-4);
}

TEST_CASE_METHOD(with_a_system, "the output is checked before the inputs are read") {
  x = folder / "absent/x.npy";
  S = folder / "absent.npy";
  CHECK_THAT(refusal(), ContainsSubstring("x.npy: cannot write"));
}

TEST_CASE_METHOD(with_a_system, "the output may not be S or b, under any name") {
  for (const std::string& input : {S, b}) {
    const std::string before = contents_of(input);
    std::filesystem::remove(x);
    std::filesystem::create_symlink(input, x);
    CHECK_THAT(refusal(), ContainsSubstring("would replace the input " + input));
    CHECK((contents_of(input) == before));
  }
}

TEST_CASE_METHOD(with_a_system, "a disk that fills up leaves the earlier output") {
  folder.put("x.npy", "earlier");
  const outcome ended = run_command(prefixed({"sh", "-c", R"(ulimit -f 1 && exec "$@")", "sh"}, command({})));
  CHECK(ended.status == 2);
  CHECK_THAT(ended.err, ContainsSubstring("x.npy: cannot write"));
  CHECK(contents_of(x) == "earlier");
  CHECK(folder.names() == std::set<std::string>{"S.npy", "b.npy", "x.npy"});
}

TEST_CASE_METHOD(with_a_system, "b may come from standard input, and x go to standard output") {
  REQUIRE(run().status == 0);
  const std::string x_in_a_file = contents_of(x);
  const std::string b_file = std::exchange(b, "-");
  x = GENERATE("-", "/dev/stdout");
  const outcome ended = run_command(command({}), b_file);
  CHECK(ended.status == 0);
  CHECK((ended.out == x_in_a_file));
  CHECK_THAT(ended.err, ContainsSubstring("converged"));
  CHECK_THAT(refusal({"--json"}), ContainsSubstring("both write to standard output"));
}

TEST_CASE_METHOD(with_a_system, "a terminal shows progress, and stopping the work costs nothing") {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal < 0) SKIP("needs a pseudo-terminal");
  REQUIRE((::grantpt(terminal) == 0 && ::unlockpt(terminal) == 0));
  folder.put("x.npy", "earlier");
  std::string shown;
  {
    const process endless(command({"--repeat", "1000000"}), "/dev/null", "/dev/null", ::ptsname(terminal));
    pollfd screen{terminal, POLLIN, 0};
    while (shown.find(" s") == std::string::npos && ::poll(&screen, 1, 60'000) > 0) {
      char letter = 0;
      if (::read(terminal, &letter, 1) != 1) break;
      shown += letter;
    }
  }
  ::close(terminal);
  CHECK_THAT(shown, ContainsSubstring(" of 1000000: "));
  CHECK(contents_of(x) == "earlier");
  CHECK(folder.names() == std::set<std::string>{"S.npy", "b.npy", "x.npy"});
}
