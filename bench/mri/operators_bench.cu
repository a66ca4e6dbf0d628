// The MRI operators in complex float: transforms, set-up, and the products of one iteration.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <residua/mri.cuh>

#include "mri/cases.hpp"
#include "support/graph_timer.cuh"

namespace {

using cuda::stream_ref;
using residua::image_shape;
using residua::detail::buffer;
using residua::detail::uploaded;
using pixel = residua::complex<float>;
using scan_type = bench::mri_case<float>;

std::size_t free_device_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  residua::check_cuda(cudaMemGetInfo(&available, &total), "asking for free memory");
  return available;
}

/// An acquisition on the device, with its operators.
struct problem {
  scan_type scan;
  stream_ref stream{cudaStreamPerThread};
  std::size_t free_before = free_device_bytes();
  buffer<float> trajectory = uploaded(scan.trajectory, stream);
  buffer<float> weights = uploaded(scan.weights, stream);
  buffer<pixel> y = uploaded(scan.kspace, stream);
  buffer<pixel> x = uploaded(cuda::std::span<const pixel>(scan.maps.data(), scan.shape.pixels()), stream);
  buffer<pixel> image{x.size(), residua::on_device{}};
  buffer<pixel> samples{y.size(), residua::on_device{}};
  residua::nufft<float, stream_ref> F{scan.shape, trajectory.span(), stream};
  residua::sense<float, stream_ref> A{F, scan.maps, stream};
  residua::normal_operator<float, stream_ref> normal{A, weights.span(), stream};
  residua::circulant_preconditioner<float, stream_ref> M{normal, {.roughness = 0.01}, stream};
  std::size_t free_after = free_device_bytes();
};

struct named_case {
  std::string name;
  std::function<std::optional<scan_type>()> load;
};

/// Keeps the last problem, as the benchmarks of one case run in a row. It is never destroyed, as CUDA may be
/// gone by the time that statics are.
problem* problem_of(const named_case& source) {
  static auto* const last = new std::pair<std::string, std::unique_ptr<problem>>;
  auto& [name, kept] = *last;
  if (name != source.name) {
    kept.reset();
    if (auto scan = source.load()) kept = std::make_unique<problem>(std::move(*scan));
    name = source.name;
  }
  return kept.get();
}

using measurement = std::function<void(benchmark::State&, problem&)>;

void add(const std::string& table, const named_case& source, const std::string& column,
         const measurement& run) {
  const auto guarded = [=](benchmark::State& state) {
    if (bench::skip_without_gpu(state)) return;
    if (problem* loaded = problem_of(source)) {
      run(state, *loaded);
    } else {
      state.SkipWithError("needs RESIDUA_DATA");
    }
  };
  benchmark::RegisterBenchmark((table + "/" + source.name + "/" + column).c_str(), guarded)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond)
      ->Iterations(1);
}

using work = std::function<void(problem&, stream_ref)>;

/// Times graph replays, and returns the seconds of one call.
double replay(benchmark::State& state, problem& p, const work& enqueue) {
  const int copies = p.x.size() < 1U << 20 ? 20 : 1;
  const double seconds = bench::graph_timer([&](stream_ref stream) { enqueue(p, stream); }, copies).seconds();
  for ([[maybe_unused]] auto pass : state) state.SetIterationTime(seconds);
  return seconds;
}

measurement replayed(const work& enqueue) {
  return [=](benchmark::State& state, problem& p) { replay(state, p, enqueue); };
}

measurement with_sample_rate(bool all_coils, const work& enqueue) {
  return [=](benchmark::State& state, problem& p) {
    const auto samples = static_cast<double>(all_coils ? p.A.rows() : p.F.rows());
    state.counters["M samples/s"] = samples / replay(state, p, enqueue) / 1e6;
  };
}

/// For work that waits: the median time by the host's clock.
measurement by_the_clock(const work& run) {
  return [=](benchmark::State& state, problem& p) {
    std::vector<double> seconds(5);
    for (double& sample : seconds) {
      const auto start = std::chrono::steady_clock::now();
      run(p, p.stream);
      residua::cuda_memory::synchronize(p.stream);
      sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    std::ranges::sort(seconds);
    for ([[maybe_unused]] auto pass : state) state.SetIterationTime(seconds[seconds.size() / 2]);
  };
}

/// The adjoint of a program that has a NUFFT on the device, but keeps its maps and its sum on the host.
void adjoint_with_round_trips(problem& p, stream_ref stream) {
  std::vector<pixel> sum(p.x.size());
  std::vector<pixel> coil_image(p.x.size());
  for (std::size_t coil = 0; coil < p.A.coils(); ++coil) {
    p.F.apply_adjoint(p.y.span().subspan(coil * p.F.rows(), p.F.rows()), p.image.span(), stream);
    residua::detail::copy_and_wait(coil_image.data(), p.image.data(), sum.size(), stream);
    for (std::size_t n = 0; n < sum.size(); ++n)
      sum[n] += residua::detail::product(conj(p.scan.maps[coil * sum.size() + n]), coil_image[n]);
  }
  residua::detail::copy_and_wait(p.image.data(), sum.data(), sum.size(), stream);
}

void normal_with_cufft(benchmark::State& state, problem& p) {
  const residua::normal_operator normal(p.A, p.weights.span(), p.stream, {.allow_fused = false});
  replay(state, p, [&](problem&, stream_ref stream) { normal.apply(p.x.span(), p.image.span(), stream); });
}

/// Two transforms of every coil's padded grid, and nothing else.
void bare_cufft_pair(benchmark::State& state, problem& p) {
  using namespace residua::detail;
  const box grid = library_grid(box::of(p.scan.shape), image_edges::zero_padded);
  const fft_batch<float, stream_ref> grids(grid, p.A.coils(), p.stream);
  residua::cuda_memory::fill(grids.data(), std::byte{0}, p.A.coils() * grid.size() * sizeof(pixel), p.stream);
  replay(state, p, [&](problem&, stream_ref stream) {
    grids.transform(p.A.coils(), fft_sign::forward, stream);
    grids.transform(p.A.coils(), fft_sign::inverse, stream);
  });
}

void adjoint(problem& p, stream_ref stream) { p.A.apply_adjoint(p.y.span(), p.image.span(), stream); }

void add_transforms(const named_case& source) {
  const std::string table = "NUFFT and SENSE";
  add(table, source, "one coil, forward", with_sample_rate(false, [](problem& p, stream_ref stream) {
        p.F.apply(p.x.span(), p.samples.span().first(p.F.rows()), stream);
      }));
  add(table, source, "one coil, adjoint", with_sample_rate(false, [](problem& p, stream_ref stream) {
        p.F.apply_adjoint(p.y.span().first(p.F.rows()), p.image.span(), stream);
      }));
  add(table, source, "all coils, forward", with_sample_rate(true, [](problem& p, stream_ref stream) {
        p.A.apply(p.x.span(), p.samples.span(), stream);
      }));
  add(table, source, "all coils, adjoint", with_sample_rate(true, adjoint));
  add("SENSE adjoint by the host's clock", source, "resident", by_the_clock(adjoint));
  add("SENSE adjoint by the host's clock", source, "a round trip for each coil",
      by_the_clock(adjoint_with_round_trips));
}

void add_set_up(const named_case& source) {
  const std::string table = "MRI set-up";
  add(table, source, "trajectory",
      replayed([](problem& p, stream_ref stream) { p.F.set_trajectory_async(p.trajectory.span(), stream); }));
  add(table, source, "Toeplitz kernel",
      replayed([](problem& p, stream_ref stream) { p.normal.set_weights_async(p.weights.span(), stream); }));
  add(table, source, "both, checked, by the host's clock", by_the_clock([](problem& p, stream_ref stream) {
        p.F.set_trajectory(p.trajectory.span(), stream);
        p.normal.set_weights(p.weights.span(), stream);
      }));
  add(table, source, "preconditioner", [](benchmark::State& state, problem& p) {
    p.normal.set_weights(p.weights.span(), p.stream);
    replay(state, p, [&](problem&, stream_ref stream) { p.M.update_async(stream); });
    state.counters["MB for the whole problem"] = static_cast<double>(p.free_before - p.free_after) / 1e6;
  });
}

void add_products(const named_case& source) {
  const std::string table = "Toeplitz product";
  add(table, source, "default",
      replayed([](problem& p, stream_ref stream) { p.normal.apply(p.x.span(), p.image.span(), stream); }));
  add(table, source, "with cuFFT", normal_with_cufft);
  add(table, source, "bare cuFFT pair", bare_cufft_pair);
  add(table, source, "preconditioner",
      replayed([](problem& p, stream_ref stream) { p.M.apply(p.x.span(), p.image.span(), stream); }));
}

named_case radial(image_shape shape, std::size_t spokes, std::size_t coils) {
  const std::size_t readout = 2 * shape.extent(0);
  return {residua::detail::joined(to_string(shape), ", ", coils, " coils, ", spokes, " spokes of ", readout),
          [=] { return bench::radial_mri_case<float>(shape, spokes, readout, coils); }};
}

std::optional<scan_type> phantom() {
  const auto folder = bench::mri_folder("phantom256");
  return folder ? std::optional(bench::read_mri_case<float>(*folder)) : std::nullopt;
}

[[maybe_unused]] const bool operators_registered = [] {
  for (const named_case& source :
       {named_case{"phantom256", phantom}, radial(image_shape(120, 120), 190, 8),
        radial(image_shape(288, 288), 450, 8), radial(image_shape(512, 512), 800, 16),
        radial(image_shape(128, 128, 128), 8192, 16)}) {
    add_products(source);
    add_transforms(source);
    add_set_up(source);  // Last, as it leaves operators stale.
  }
  return true;
}();

}  // namespace
