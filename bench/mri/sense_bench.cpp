// SENSE reconstruction in complex float, 20 iterations from zero, by the host's clock. On the GPU, plans are
// made and the data are on the device; operators_bench.cu has the baselines. On the CPU, the whole process of
// recon_sense is timed beside that of BART.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <residua/runtime/backend.hpp>

#include "mri/acquisition_of.hpp"
#include "mri/case_files.hpp"
#include "mri/cases.hpp"
#include "support/precompiled/sense_reconstruction.hpp"
#include "support/wall_timer.hpp"

namespace {

using scan_type = bench::mri_case<float>;
using scan_source = std::function<std::optional<scan_type>()>;
using sense_plan = support::sense_reconstruction<float>;

constexpr const char* recon_sense = RECON_SENSE;  // Its path, or empty.

double free_megabytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  residua::check_cuda(cudaMemGetInfo(&available, &total), "asking for free memory");
  return static_cast<double>(available) / 1e6;
}

residua::stop_rule<float> exactly(std::uint32_t iterations) {
  return {.relative = 0, .max_iterations = iterations};
}

void require_all_iterations(sense_plan& solver, std::size_t slot, std::uint32_t iterations) {
  if (solver.result(slot).iterations != iterations) throw residua::error("the solve ended early");
}

/// The time is that of gridding, the Toeplitz kernel and the solve. That of an iteration is the difference
/// between 20 and 40 of them.
void reconstruct(benchmark::State& state, const scan_type& scan, const support::sense_choices& choices) {
  const double free_before = free_megabytes();
  const auto solver =
      sense_plan::on(residua::on_device{cudaStream_t{}}, bench::acquisition_of(scan), choices);
  const residua::dual_vector kspace(scan.kspace);
  sense_plan::vector image(scan.sets * scan.shape.pixels());
  const auto seconds = [&](bool gridding, std::uint32_t iterations) {
    return bench::wall_seconds([&] {
      if (gridding) solver->grid();
      solver->start(kspace, image, exactly(iterations), residua::start::from_zero);
      require_all_iterations(*solver, 0, iterations);
    });
  };
  for ([[maybe_unused]] auto pass : state) state.SetIterationTime(seconds(true, 20));
  const double solve = seconds(false, 20);
  state.counters["solve"] = 1e6 * solve;
  state.counters["iteration"] = 1e6 * (seconds(false, 40) - solve) / 20;
  state.counters["MB"] = free_before - free_megabytes();  // Nothing is allocated after this, or freed before.
  if (solver->segments() > 0) state.counters["segments"] = static_cast<double>(solver->segments());
}

/// Grids once, and solves batch after batch. Slices upload their maps too. The memory is the plan's.
void reconstruct_many(benchmark::State& state, const scan_type& scan, std::size_t images,
                      const support::sense_choices& choices) {
  const cuda::stream_ref stream{cudaStream_t{}};
  const double free_before = free_megabytes();
  const auto solver = sense_plan::on(residua::on_device{stream}, bench::acquisition_of(scan), choices);
  state.counters["MB"] = free_before - free_megabytes();

  scan_type::values frames;
  for (std::size_t i = 0; i < images; ++i)
    frames.insert(frames.end(), scan.kspace.begin(), scan.kspace.end());
  const residua::dual_vector kspace(frames);
  sense_plan::vector image(images * scan.shape.pixels());
  residua::dual_vector<residua::solve_result<float>> results(images);
  const auto solve_all = [&] {
    const auto y = kspace.read(stream);
    const auto x = image.overwrite(stream);
    const auto outcomes = results.overwrite(stream);
    solver->grid();
    for (std::size_t first = 0; first < images; first += choices.batch) {
      const std::size_t count = std::min(choices.batch, images - first);
      for (std::size_t slot = 0; choices.maps_vary && slot < count; ++slot) solver->set_maps(scan.maps, slot);
      solver->start(y.span().subspan(first * scan.kspace.size(), count * scan.kspace.size()),
                    x.span().subspan(first * scan.shape.pixels(), count * scan.shape.pixels()), exactly(20),
                    {residua::start::from_zero, outcomes.span().subspan(first, count)}, stream);
    }
  };
  for ([[maybe_unused]] auto pass : state) {
    state.SetIterationTime(bench::wall_seconds([&] {
      solve_all();
      for (const auto& result : results.to_vector())
        if (result.iterations != 20) throw residua::error("a solve ended early");
    }));
  }
}

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The relative distance after the best scaling, as BART's images differ from ours in sign and slightly in
/// size.
double distance_up_to_scale(const scan_type::values& a, const scan_type::values& b) {
  std::complex<double> ab = 0;
  double aa = 0;
  double bb = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::complex<double> u(a[i].real(), a[i].imag());
    const std::complex<double> v(b.at(i).real(), b.at(i).imag());
    ab += std::conj(u) * v;
    aa += std::norm(u);
    bb += std::norm(v);
  }
  return std::sqrt(std::max(0.0, 1 - std::norm(ab) / (aa * bb)));
}

/// The two take turns on the same cost, with no preconditioner, and each keeps its best time of three. Each
/// time is that of a whole process, from its start through the files and the planning to its exit.
void compare_with_pics(benchmark::State& state, const scan_type& scan) {
  constexpr double beta = 0.01;
  constexpr std::uint32_t iterations = 20;
  const bench::case_files files(scan);
  double ours = INFINITY;
  double theirs = INFINITY;
  for ([[maybe_unused]] auto pass : state) {
    for (int turn = 0; turn < 3; ++turn) {
      ours = std::min(ours, seconds_of([&] { files.run_recon_sense(recon_sense, beta, iterations); }));
      theirs = std::min(theirs, seconds_of([&] { files.run_pics(beta, iterations); }));
    }
    state.SetIterationTime(ours);
  }
  state.counters["pics"] = 1e6 * theirs;
  state.counters["speed-up"] = theirs / ours;
  state.counters["distance"] = distance_up_to_scale(files.image_of("recon_sense"), files.image_of("pics"));
}

/// Why a benchmark cannot run, or null.
using obstacle = const char* (*)();

const char* lack_of_gpu() { return residua::gpu_available() ? nullptr : "needs a CUDA device"; }

const char* lack_of_bart() {
  if (*recon_sense == '\0') return "needs recon_sense, built with FFTW";
  return bench::case_files::has_bart() ? nullptr : "needs bart on the PATH";
}

void add(const std::string& name, obstacle lack, const scan_source& load,
         const std::function<void(benchmark::State&, const scan_type&)>& measure) {
  const auto run = [=](benchmark::State& state) {
    if (const char* cause = lack()) {
      state.SkipWithError(cause);
    } else if (const auto scan = load()) {
      measure(state, *scan);
    } else {
      state.SkipWithError("needs RESIDUA_DATA");
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->UseManualTime()
      ->Iterations(1)
      ->Unit(benchmark::kMicrosecond);
}

void add_single(const std::string& row, const std::string& column, const support::sense_choices& choices,
                const scan_source& load) {
  add("SENSE reconstruction/" + row + "/" + column, lack_of_gpu, load,
      [=](benchmark::State& state, const scan_type& scan) { reconstruct(state, scan, choices); });
}

scan_source data_set(const char* name, void (*change)(scan_type&) = nullptr) {
  return [=]() -> std::optional<scan_type> {
    const auto folder = bench::mri_folder(name);
    if (!folder) return std::nullopt;
    scan_type scan = bench::read_mri_case<float>(*folder);
    if (change != nullptr) change(scan);
    return scan;
  };
}

/// A ramp of 180 Hz across the image, and spokes of 10 ms. At the default accuracy that takes 8 segments.
void add_field_to_phantom(scan_type& scan) {
  constexpr std::size_t readout = 320;
  for (std::size_t n = 0; n < scan.shape.pixels(); ++n)
    scan.field_map.push_back(180 * static_cast<float>(n) / static_cast<float>(scan.shape.pixels()) - 60);
  for (std::size_t m = 0; m < readout; ++m) scan.times.push_back(0.01F * static_cast<float>(m) / readout);
}

/// The second set is the first, moved by half of the image, as where an object folds over.
void add_second_set(scan_type& scan) {
  scan_type::values moved(scan.maps.size());
  std::ranges::rotate_copy(
      scan.maps, scan.maps.begin() + static_cast<std::ptrdiff_t>(scan.shape.pixels() / 2), moved.begin());
  scan.maps.insert(scan.maps.end(), moved.begin(), moved.end());
  scan.sets = 2;
}

[[maybe_unused]] const bool sense_registered = [] {
  for (const char* name : {"phantom256", "spiral_acr", "brain_cartesian"}) {
    add_single(name, "quadratic", {.beta = 0.01}, data_set(name));
    add_single(name, "hyperbola", {.beta = 0.05, .delta = 0.02}, data_set(name));
    add_single(name, "circulant", {.beta = 0.01, .circulant = true}, data_set(name));
    add("SENSE on the CPU, beside bart pics/" + std::string(name) + "/Tikhonov", lack_of_bart, data_set(name),
        compare_with_pics);
  }
  add_single("phantom256 with 8 time segments", "quadratic", {.beta = 0.01},
             data_set("phantom256", add_field_to_phantom));
  add_single("phantom256 with two sets of maps", "quadratic", {.beta = 0.01},
             data_set("phantom256", add_second_set));
  add_single("128 x 128 x 128, 16 coils, 8192 spokes of 256", "quadratic", {.beta = 0.01}, [] {
    return bench::radial_mri_case<float>(residua::image_shape(128, 128, 128), 8192, 256, 16);
  });
  for (const bool slices : {false, true}) {
    for (const std::size_t batch : {1U, 2U, 4U, 8U}) {
      add(std::string("SENSE of phantom256 in batches/32 ") + (slices ? "slices" : "frames") + "/" +
              std::to_string(batch) + " at a time",
          lack_of_gpu, data_set("phantom256"), [=](benchmark::State& state, const scan_type& scan) {
            reconstruct_many(state, scan, 32, {.beta = 0.01, .batch = batch, .maps_vary = slices});
          });
    }
  }
  return true;
}();

}  // namespace
