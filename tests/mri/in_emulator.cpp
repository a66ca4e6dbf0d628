// The device's kernels, unchanged, on the CPU: the fused convolution against the same convolution by FFTW,
// and spreading against the host's.
#include "simt/simt.hpp"
// The emulator's names must come before the device headers.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <residua/mri.hpp>
#include <residua/mri/detail/toeplitz/fused_sequence.cuh>

#include "mri/oracle.hpp"

namespace {

using namespace residua::detail;
using element = residua::complex<float>;
using elements = std::vector<element>;

elements random_elements(std::size_t length, unsigned seed) {
  elements values;
  for (const auto value : mri_oracle::random_vector(length, seed)) values.push_back(convert<element>(value));
  return values;
}

mri_oracle::vector widened(const elements& values) {
  mri_oracle::vector wide;
  for (const element value : values) wide.emplace_back(value.real(), value.imag());
  return wide;
}

/// With no coils, it has no maps.
struct convolution_case {
  convolution_case(const fused_plan& shape, std::size_t count, bool has_diagonal = false)
      : plan(shape),
        maps(random_elements(count * plan.image.size(), 1)),
        x(random_elements(plan.image.size(), 2)) {
    if (count > 0) coils = {maps.data(), plan.image.size(), count};
    for (const element value : random_elements(plan.grid().size(), 3)) spectrum.push_back(value.real());
    // The transforms do not scale, and this term must show beside them.
    const auto scale = static_cast<float>(plan.grid().size());
    for (const element value : random_elements(has_diagonal ? x.size() : 0, 4))
      diagonal.push_back(std::sqrt(scale) * value.real());
  }

  fused_plan plan;
  elements maps;
  elements x;
  coil_range<float> coils;
  std::vector<float> spectrum;
  std::vector<float> diagonal;

  [[nodiscard]] mri_oracle::vector by_fftw() const {
    const image_embedding<float> embedding{plan.image, plan.grid()};
    const fft_batch<float, residua::host_t> grids(plan.grid(), coils.count, residua::host);
    elements y(x.size());
    for_each_index(residua::host, spectrum.size(),
                   embed_coils<float>{embedding, coils, x.data(), grids.data()});
    grids.transform(coils.count, fft_sign::forward, residua::host);
    for (std::size_t i = 0; i < coils.count * spectrum.size(); ++i)
      grids.data()[i] *= spectrum[i % spectrum.size()];
    grids.transform(coils.count, fft_sign::inverse, residua::host);
    for (std::size_t set = 0; set < coils.sets; ++set) {
      for_each_index(residua::host, plan.image.size(),
                     combine_coils<float>{embedding, coils.of_set(set), grids.data(),
                                          &y[set * plan.image.size()], false});
    }
    for (std::size_t i = 0; i < diagonal.size(); ++i) y[i] += diagonal[i] * x[i];
    return widened(y);
  }

  [[nodiscard]] mri_oracle::vector emulated(std::size_t chunk, unsigned seed) const {
    const elements twiddles = fused_twiddles();
    elements scratch(chunk * plan.scratch().size(), NAN);
    elements y(x.size(), NAN);
    const elements ones(plan.image.size(), 1.0F);
    elements coil_images(chunk * plan.image.size(), NAN);
    for (std::size_t first = 0; first < coils.count; first += chunk) {
      for_each_index(residua::host, plan.image.size(),
                     embed_coils<float>{
                         {plan.image, plan.image}, coils.chunk(first, chunk), x.data(), coil_images.data()});
      const fused_product product{plan,
                                  coils.chunk(first, chunk),
                                  spectrum.data(),
                                  twiddles.data(),
                                  scratch.data(),
                                  coils.sets > 1 ? ones.data() : x.data(),
                                  y.data(),
                                  first > 0,
                                  {},
                                  {diagonal.empty() ? nullptr : diagonal.data(), x.data()},
                                  coil_images.data()};
      run_fused_product(product, [&]<class Step>(const Step& step) {
        // One block at a time, so that only its threads need stacks.
        for (unsigned block = 0; block < step.blocks(); ++block) {
          simt::launch(1, Step::threads, Step::shared_elements * sizeof(element), seed + block,
                       [&](std::byte* shared) {
                         blockIdx.x = block;
                         step(reinterpret_cast<element*>(shared));
                       });
        }
      });
    }
    return widened(y);
  }
};

void check_convolution(const fused_plan& plan, std::size_t coils, std::size_t chunk) {
  CAPTURE(to_string(plan.image), plan.parities, coils, chunk);
  const convolution_case problem(plan, coils);
  CHECK(mri_oracle::distance(problem.emulated(chunk, 1), problem.by_fftw()) <= 1e-6);
}

/// The grids by the device's steps, which gather for each cell, and by the host's, which scatter each sample.
template <std::size_t Coils>
void check_spreading(const mri_oracle::acquisition& scan, std::size_t coils) {
  CAPTURE(scan.image, coils);
  const box image{{scan.image[0], scan.image[1], scan.image[2]}};
  const gridding_layout layout(image, 7);
  const std::vector<float> trajectory(scan.trajectory.begin(), scan.trajectory.end());
  const std::size_t samples = scan.samples();
  std::vector<std::uint64_t> keys(samples);
  std::vector<grid_cell> first_cells(samples);
  std::vector<float> weights(samples * static_cast<std::size_t>(layout.weights_per_sample));
  std::vector<std::size_t> bin_starts(layout.bins.size() + 1);
  std::vector<tile_load> loads(layout.tiles.size());
  std::vector<extra_segment> extras(samples);
  partial_counter used = 0;
  const sample_table<float> table{layout,
                                  samples,
                                  layout.tiles_per_sample(),
                                  16,
                                  keys.data(),
                                  first_cells.data(),
                                  weights.data(),
                                  bin_starts.data(),
                                  loads.data(),
                                  extras.data(),
                                  &used};
  const auto run = [](std::size_t count, const auto& step) { for_each_index(residua::host, count, step); };
  run(samples, make_sample_keys<float>{table, image, trajectory.data(), keys.data()});
  std::ranges::sort(keys);
  run(weights.size(), tabulate_windows<float>{table, image, trajectory.data()});
  run(bin_starts.size(), find_bin_starts<float>{table});
  run(loads.size(), partition_tiles<float>{table});
  CHECK(used > 0);

  const elements y = random_elements(coils * samples, 5);
  std::vector<coil_values<float, Coils>> sorted(samples);
  elements partials(extras.size() * Coils * tile_cells, NAN);
  elements grids(coils * layout.grid.size(), NAN);
  const spreading<float, Coils> work{table, coils, y.data(), sorted.data(), partials.data(), grids.data()};
  run(samples, sort_sample_values<float, Coils>{work});
  spread_on_host(work);
  const mri_oracle::vector scattered = widened(grids);
  std::ranges::fill(grids, NAN);
  run(extras.size() * tile_cells, gather_extra_segments<float, Coils>{work});
  run(layout.grid.size(), gather_tiles<float, Coils>{work});
  CHECK(mri_oracle::distance(widened(grids), scattered) <= 1e-7);
}

}  // namespace

TEST_CASE("The device's steps spread samples as the host does") {
  check_spreading<8>(mri_oracle::radial({9, 14, 1}, 12, 1), 5);
  check_spreading<1>(mri_oracle::scattered({5, 3, 4}, 300, 1), 1);
  check_spreading<8>(mri_oracle::scattered({1, 37, 1}, 50, 1), 8);
}

TEST_CASE("Fused convolutions match FFTW at every length along both axes") {
  check_convolution({{{45, 3, 1}}, {{64, 512, 1}}, 2}, 1, 1);
  check_convolution({{{128, 7, 1}}, {{128, 64, 1}}, 2}, 3, 2);
  check_convolution({{{201, 2, 1}}, {{256, 64, 1}}, 1}, 19, 19);
  check_convolution({{{500, 5, 1}}, {{512, 64, 1}}, 2}, 0, 1);
  check_convolution({{{64, 128, 1}}, {{64, 128, 1}}, 1}, 0, 1);
  check_convolution({{{2, 255, 1}}, {{64, 256, 1}}, 2}, 2, 2);
}

TEST_CASE("Fused convolutions of volumes match FFTW") {
  check_convolution({{{5, 50, 3}}, {{64, 64, 64}}, 2}, 1, 1);
  check_convolution({{{3, 4, 60}}, {{64, 64, 64}}, 1}, 2, 2);
}

TEST_CASE("A fused convolution adds its diagonal term once") {
  const convolution_case one_coil({{{64, 64, 1}}, {{64, 64, 1}}, 1}, 1, true);
  CHECK(mri_oracle::distance(one_coil.emulated(1, 1), one_coil.by_fftw()) <= 1e-6);
  const convolution_case in_chunks({{{201, 2, 1}}, {{256, 64, 1}}, 1}, 19, true);
  CHECK(mri_oracle::distance(in_chunks.emulated(18, 1), in_chunks.by_fftw()) <= 1e-6);
}

TEST_CASE("A fused convolution over two sets of maps is the sum of their terms") {
  convolution_case problem({{{45, 3, 1}}, {{64, 64, 1}}, 2}, 6);
  const std::size_t pixels = problem.plan.image.size();
  problem.coils = {problem.maps.data(), pixels, 3, 2, 3 * pixels};
  problem.x = random_elements(2 * pixels, 2);
  CHECK(mri_oracle::distance(problem.emulated(2, 1), problem.by_fftw()) <= 1e-6);
}

TEST_CASE("The order of threads does not change a fused convolution") {
  const convolution_case problem({{{50, 3, 1}}, {{64, 64, 1}}, 1}, 35);
  CHECK((problem.emulated(35, 100) == problem.emulated(35, 5000)));
}

TEST_CASE("Size alone chooses the fused kernels") {
  const auto grid_for = [](box image, image_edges edges) {
    const auto plan = choose_fused_plan(image, edges, library_grid(image, edges)).plan;
    return plan ? to_string(plan->grid()) : "none";
  };
  CHECK(grid_for({{256, 256, 1}}, image_edges::zero_padded) == "512 x 512 x 1");
  CHECK(grid_for({{120, 300, 50}}, image_edges::zero_padded) == "256 x 1024 x 128");
  CHECK(grid_for({{64, 512, 1}}, image_edges::periodic) == "64 x 512 x 1");
  CHECK(grid_for({{230, 180, 1}}, image_edges::periodic) == "none");
  CHECK(grid_for({{513, 64, 1}}, image_edges::zero_padded) == "none");
  CHECK(grid_for({{256, 256, 4}}, image_edges::zero_padded) == "none");
  CHECK(grid_for({{64, 1, 64}}, image_edges::zero_padded) == "none");
}
