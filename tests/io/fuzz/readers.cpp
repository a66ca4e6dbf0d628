// libFuzzer harnesses for the readers, which `run` builds. RESIDUA_FUZZ_FORMAT chooses one, and its files go
// in the current folder. Any input must give a consistent result or a `file_error`.
#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <source_location>
#include <span>
#include <string_view>
#include <vector>

#include <residua/io.hpp>

namespace {

namespace io = residua::io;

// Small, so that an allocation that escapes them stands out against the fuzzer's own limit.
constexpr std::size_t max_bytes = std::size_t{1} << 20;
constexpr io::matrix_market_limits limits{.max_bytes = max_bytes, .max_empty_rows = 1000};

void require(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": the requirement does not hold\n";
  std::abort();
}

void put(const char* path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  require((file << bytes).flush().good());
}

template <class... Read>
void attempt_each(Read... reads) {
  const auto attempt = [](auto read) {
    try {
      read();
    } catch (const io::file_error& refusal) {
      require(std::string_view(refusal.what()).starts_with("input."));
    }
  };
  (attempt(reads), ...);
}

template <class T>
void read_npy() {
  const auto array = io::read_npy<T>("input.npy", max_bytes);
  require(io::detail::element_count(array.shape) == array.values.size());
}

template <class T, class Index>
void read_matrix() {
  const auto matrix = io::read_matrix_market<T, Index>("input.mtx", limits);
  const std::vector<Index> offsets = matrix.offsets().to_vector(), indices = matrix.indices().to_vector();
  const std::vector<T> values = matrix.values().to_vector();
  // A `usage_error` from here ends the run.
  io::detail::check_writable<T, Index>({matrix.rows(), matrix.columns(), offsets, indices, values});
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    const std::span columns(indices.begin() + offsets[row], indices.begin() + offsets[row + 1]);
    require(std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end());
  }
}

void read_vector() {
  io::matrix_market_reader reader("input.mtx");
  require(reader.read_vector<double>(limits).size() == reader.header().rows * reader.header().columns);
}

void read_cfl() {
  const auto array = io::read_cfl<std::complex<double>>("input", max_bytes);
  require(io::detail::element_count(array.dimensions) == array.values.size());
}

void fuzz_npy(std::string_view bytes) {
  put("input.npy", bytes);
  attempt_each(read_npy<std::complex<float>>, read_npy<std::int32_t>);
}

void fuzz_matrix_market(std::string_view bytes) {
  put("input.mtx", bytes);
  attempt_each(read_matrix<double, std::int64_t>, read_matrix<std::complex<float>, std::int32_t>,
               read_vector);
}

// The first "@" parts the header from the data.
void fuzz_cfl(std::string_view bytes) {
  const std::string_view header = bytes.substr(0, bytes.find('@'));
  put("input.hdr", header);
  put("input.cfl", bytes.substr(std::min(header.size() + 1, bytes.size())));
  attempt_each(read_cfl);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::map<std::string_view, void (*)(std::string_view)> harnesses{
      {"npy", fuzz_npy}, {"mtx", fuzz_matrix_market}, {"cfl", fuzz_cfl}};
  const char* const format = std::getenv("RESIDUA_FUZZ_FORMAT");
  harnesses.at(format == nullptr ? "" : format)({reinterpret_cast<const char*>(data), size});
  return 0;
}
