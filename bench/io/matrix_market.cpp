// The rate and the peak memory of reading a Matrix Market file, at two sizes: both should be in proportion.
// The rate is per second of CPU time, which other load disturbs less.
#include <benchmark/benchmark.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <random>
#include <string>

#include <residua/io.hpp>

namespace {

constexpr double megabyte = 1e6;

enum class order { by_column, random };

// A symmetric matrix with ten entries a column, of 17 digits each, in a file that is removed afterwards.
class matrix_file {
 public:
  matrix_file(std::size_t rows, order entry_order)
      : path_(std::filesystem::temp_directory_path() /
              ("residua-bench-" + std::to_string(::getpid()) + ".mtx")) {
    constexpr std::size_t per_column = 10;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run reads the same file.
    std::uniform_real_distribution<double> value(-1, 1);
    std::ofstream file(path_);
    file << "%%MatrixMarket matrix coordinate real symmetric\n"
         << rows << ' ' << rows << ' ' << rows * per_column << '\n'
         << std::setprecision(17);
    for (std::size_t entry = 0; entry < rows * per_column; ++entry) {
      const std::size_t i = entry_order == order::random ? random() % rows : entry / per_column;
      const std::size_t j = entry_order == order::random ? random() % rows : (i + entry % per_column) % rows;
      file << std::max(i, j) + 1 << ' ' << std::min(i, j) + 1 << ' ' << value(random) << '\n';
    }
  }
  matrix_file(const matrix_file&) = delete;
  matrix_file& operator=(const matrix_file&) = delete;
  ~matrix_file() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The most memory that this process has had resident since Linux last reset the mark.
double peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

bool reset_peak() {
  ::malloc_trim(0);  // Or memory freed by an earlier benchmark would be reused without being counted.
  return (std::ofstream("/proc/self/clear_refs") << "5").flush().good();
}

void read_matrix(benchmark::State& state, std::size_t rows, order entry_order) {
  const matrix_file file(rows, entry_order);
  const auto read = [&] { return residua::io::read_matrix_market<double>(file.path()).values().size(); };
  if (reset_peak()) {
    const double before = peak_resident_bytes();
    benchmark::DoNotOptimize(read());
    state.counters["MB peak"] = (peak_resident_bytes() - before) / megabyte;
  }
  for ([[maybe_unused]] auto pass : state) benchmark::DoNotOptimize(read());
  const double megabytes = static_cast<double>(std::filesystem::file_size(file.path())) / megabyte;
  state.counters["MB file"] = megabytes;
  state.counters["MB/s"] = {megabytes, benchmark::Counter::kIsIterationInvariantRate};
}

void add(const std::string& name, std::size_t rows, order entry_order) {
  benchmark::RegisterBenchmark(("Reading Matrix Market/" + name).c_str(), read_matrix, rows, entry_order)
      ->Iterations(5);
}

[[maybe_unused]] const bool matrix_market_registered = [] {
  for (const std::size_t rows : {30'000U, 300'000U}) {
    add(std::to_string(rows) + " rows/banded, by column", rows, order::by_column);
    add(std::to_string(rows) + " rows/random order", rows, order::random);
  }
  return true;
}();

}  // namespace
