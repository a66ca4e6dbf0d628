// A case as BART files, which `bart pics` and `recon_sense` each reconstruct in a process of their own.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <residua/io/cfl_reader.hpp>
#include <residua/io/cfl_writer.hpp>

#include "mri/cases.hpp"

namespace bench {

/// Holds them in a temporary folder. BART takes its threads from OMP_NUM_THREADS, as we do.
class case_files {
 public:
  explicit case_files(const mri_case<float>& scan) : cartesian_(scan.trajectory.empty()) {
    std::filesystem::create_directory(folder_);
    const std::vector<std::size_t> image{scan.shape.extent(0), scan.shape.extent(1), scan.shape.extent(2)};
    const std::vector<std::size_t> samples =
        cartesian_ ? image : std::vector<std::size_t>{1, scan.samples(), 1};
    const auto of_each_coil = [&](std::vector<std::size_t> dimensions) {
      dimensions.push_back(scan.coils());
      return dimensions;
    };
    mri_case<float>::values pattern;
    for (const float weight : scan.weights) pattern.emplace_back(std::sqrt(weight));
    residua::io::write_cfl(file("pattern"), samples, pattern);
    residua::io::write_cfl(file("weights"), samples,
                           mri_case<float>::values(scan.weights.begin(), scan.weights.end()));
    residua::io::write_cfl(file("kspace"), of_each_coil(samples), scan.kspace);
    residua::io::write_cfl(file("maps"), of_each_coil(image), scan.maps);
    if (cartesian_) return;
    residua::io::write_cfl(file("trajectory"), {3, scan.samples()},
                           mri_case<float>::values(scan.trajectory.begin(), scan.trajectory.end()));
  }
  case_files(const case_files&) = delete;
  case_files& operator=(const case_files&) = delete;
  ~case_files() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] static bool has_bart() { return run({"bart", "version"}); }

  /// CG with Tikhonov's penalty, on data that it does not rescale. Throws `residua::error` if BART fails.
  void run_pics(double beta, std::uint32_t iterations) const {
    std::vector<std::string> words{"bart",
                                   "pics",
                                   "-w",
                                   "1",
                                   "-l2",
                                   "-r",
                                   std::to_string(beta),
                                   "-i",
                                   std::to_string(iterations),
                                   "-p",
                                   file("pattern")};
    if (!cartesian_) words.insert(words.end(), {"-t", file("trajectory")});
    words.insert(words.end(), {file("kspace"), file("maps"), file("of_pics")});
    if (!run(words)) throw residua::error("bart pics failed");
  }

  /// The same cost and iterations, on the CPU.
  void run_recon_sense(const std::string& program, double beta, std::uint32_t iterations) const {
    std::vector<std::string> words{program,
                                   "--device=cpu",
                                   "--penalty=tikhonov",
                                   "--beta=" + std::to_string(beta),
                                   "--max-iters=" + std::to_string(iterations),
                                   "--kspace=" + file("kspace"),
                                   "--sens=" + file("maps"),
                                   "--weights=" + file("weights"),
                                   "--output=" + file("of_recon_sense")};
    if (!cartesian_) words.push_back("--traj=" + file("trajectory"));
    if (!run(words)) throw residua::error("recon_sense failed");
  }

  [[nodiscard]] mri_case<float>::values image_of(const std::string& tool) const {
    return residua::io::read_cfl<residua::complex<float>>(folder_ / ("of_" + tool)).values;
  }

 private:
  [[nodiscard]] std::string file(const char* stem) const { return folder_ / stem; }

  static bool run(std::vector<std::string> words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t quiet;
    ::posix_spawn_file_actions_init(&quiet);
    ::posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const bool started =
        ::posix_spawnp(&child, arguments[0], &quiet, nullptr, arguments.data(), environ) == 0;
    ::posix_spawn_file_actions_destroy(&quiet);
    int status = 0;
    return started && ::waitpid(child, &status, 0) == child && status == 0;
  }

  bool cartesian_;
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("residua-bench-pics-" + std::to_string(::getpid()));
};

}  // namespace bench
