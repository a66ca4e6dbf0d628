// LQR and the constrained problem on the data sets, in float with the default settings. peers.py times other
// solvers on the same members.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <residua/control.cuh>
#include <residua/io.hpp>
#include <residua/runtime/detail/buffer.hpp>

#include "support/graph_timer.cuh"
#include "support/host_case.hpp"
#include "support/precompiled/control_solvers.hpp"
#include "support/wall_timer.hpp"

namespace control_bench {
namespace {

namespace control = residua::control;
namespace fs = std::filesystem;
using residua::detail::buffer;

struct row {
  std::string name;  // Of the case's folder.
  std::size_t batch = 1;
  bool is_warm = false;  // Member 1, from the multipliers of member 0.
};

struct column {
  bool has_limits;
  unsigned segments = 0;
};

// Copies of one member of a case, on a side.
template <class Side>
class resident_batch {
 public:
  resident_batch(const fs::path& folder, bool has_limits, std::size_t batch, std::size_t member) {
    shape_.batch = batch;
    read(folder, member);
    if (has_limits) read(folder / "limits", member);
    const auto output = [&](const char* name, std::size_t width, std::size_t knots) {
      arrays_[name] = residua::detail::uploaded(std::vector<float>(batch * knots * width), Side{});
    };
    output("x", shape_.states, shape_.knots);
    output("u", shape_.inputs, shape_.knots - 1);
    output("u_multipliers", shape_.inputs, has_limits ? shape_.knots - 1 : 0);
    results_ = {batch, Side{}};
  }

  [[nodiscard]] const control::shape& shape() const { return shape_; }
  cuda::std::span<float> operator[](const std::string& name) { return arrays_[name].span(); }

  template <class Solver>
  void solve(Solver& solver, bool is_warm, residua::optional_stream stream) {
    resident_batch& a = *this;
    solver.solve({a["A"], a["B"], a["c"], a["Q"], a["R"], a["M"], a["q"], a["r"], a["x0"]},
                 {a["u_min"], a["u_max"], a["x_min"], a["x_max"], a["C"], a["D"], a["g_min"], a["g_max"]},
                 {.x = a["x"], .u = a["u"], .u_multipliers = a["u_multipliers"]}, results_.span(),
                 {{.warm_start = is_warm}}, stream);
  }

  [[nodiscard]] std::vector<control::result<float>> results() const {
    return residua::detail::downloaded(results_.span(), Side{});
  }

 private:
  void read(const fs::path& folder, std::size_t member) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path& file = entry.path();
      if (file.extension() != ".npy") continue;
      const auto whole = residua::io::read_npy<float>(file);
      const std::size_t size = whole.values.size() / whole.shape[0];
      std::vector<float> copies(shape_.batch * size);
      for (std::size_t i = 0; i < copies.size(); ++i) copies[i] = whole.values[member * size + i % size];
      arrays_[file.stem()] = residua::detail::uploaded(copies, Side{});
      const auto extent = [&](int axis) { return static_cast<unsigned>(whole.shape[axis]); };
      if (file.stem() == "B") shape_ = {extent(2), extent(3), 0, extent(1) + 1, shape_.batch};
      if (file.stem() == "g_max") shape_.rows = extent(2);
    }
  }

  control::shape shape_;
  std::map<std::string, buffer<float>> arrays_;
  buffer<control::result<float>> results_;
};

template <class Side, class Solver>
void time_solves(benchmark::State& state, const row& source, column how) {
  constexpr bool on_gpu = std::is_same_v<Side, residua::on_device>;
  if (on_gpu && bench::skip_without_gpu(state)) return;
  const char* const root = std::getenv("RESIDUA_DATA");
  const fs::path folder = fs::path(root != nullptr ? root : "") / "control" / source.name;
  if (root == nullptr || !fs::exists(folder)) {
    state.SkipWithError("needs RESIDUA_DATA");
    return;
  }

  resident_batch<Side> before(folder, how.has_limits, 1, 0);
  resident_batch<Side> batch(folder, how.has_limits, source.batch, source.is_warm ? 1 : 0);
  Solver solver(batch.shape(), Side{}, {.segments = how.segments});
  if (source.is_warm) before.solve(solver, false, {});
  const auto solve = [&](auto side, residua::optional_stream stream) {
    const cuda::std::span<float> guess = before["u_multipliers"];
    if (source.is_warm)
      residua::detail::enqueue_copy(batch["u_multipliers"].data(), guess.data(), guess.size(), side);
    batch.solve(solver, source.is_warm, stream);
  };
  if constexpr (on_gpu) {
    bench::graph_timer([&](cuda::stream_ref stream) { solve(stream, stream); }, 2).report(state);
  } else {
    for ([[maybe_unused]] auto pass : state)
      state.SetIterationTime(bench::wall_seconds([&] { solve(residua::host, {}); }));
  }
  const std::vector<control::result<float>> results = batch.results();
  if (!std::ranges::all_of(results, &control::result<float>::converged))
    state.SkipWithError("a member did not converge");
  if (how.has_limits) state.counters["iterations taken"] = results[0].iterations;
}

// `Fixed` is a solver for the case's sizes, or void.
template <class Fixed = void>
void register_row(const row& source) {
  using any_size = control::solver<float>;
  for (const bool has_limits : {false, true}) {
    if (source.is_warm && !has_limits) continue;
    const std::string cell = std::string(has_limits ? "Control with limits/" : "LQR/") +
                             (source.batch > 1 ? std::to_string(source.batch) + " x " : "") + source.name +
                             (source.is_warm ? ", warm/" : "/");
    bench::register_timed(cell + "GPU", time_solves<residua::on_device, any_size>, source,
                          column{has_limits});
    if constexpr (!std::is_void_v<Fixed>)
      bench::register_timed(cell + "GPU, fixed sizes", time_solves<residua::on_device, Fixed>, source,
                            column{has_limits});
    if (source.batch > 1) continue;
    bench::register_timed(cell + "GPU, plain order", time_solves<residua::on_device, any_size>, source,
                          column{has_limits, 1});
    bench::register_timed(cell + "one CPU core", time_solves<residua::on_host, any_size>, source,
                          column{has_limits});
  }
}

const bool registered = [] {
  using for_arm = control::solver<float, 14, 7>;
  register_row({"quadrotor_n12_m4_k32"});
  register_row<for_arm>({"iiwa_n14_m7_k32"});
  register_row<for_arm>({"iiwa_n14_m7_k256"});
  for (const char* name : {"trot_n12_m12_k17", "solo12_n36_m12_k32", "g1_n70_m29_k24"}) register_row({name});
  register_row<for_arm>({"iiwa_seq_n14_m7_k32", 1, true});
  register_row<for_arm>({"iiwa_n14_m7_k32", 1024});
  register_row({"trot_n12_m12_k17", 1024});
  register_row({"g1_n70_m29_k24", 256});
  return true;
}();

}  // namespace
}  // namespace control_bench
