// Simulates a radial scan of a disc with two coils, and reconstructs the image on the CPU.
#include <cmath>
#include <cstdio>
#include <exception>
#include <numbers>
#include <vector>

#include <residua/mri.hpp>
#include <residua/pwls.hpp>

using pixel = residua::complex<float>;

int main() try {
  constexpr unsigned size = 32, pixels = size * size, spokes = 24;
  constexpr float middle = size / 2.0F;
  const residua::image_shape shape(size, size);

  std::vector<float> k;  // (kx, ky, kz) for each sample, in cycles per field of view.
  for (unsigned spoke = 0; spoke < spokes; ++spoke) {
    const float angle = std::numbers::pi_v<float> * static_cast<float>(spoke) / spokes;
    for (unsigned sample = 0; sample < 2 * size; ++sample) {
      const float radius = static_cast<float>(sample) / 2 - middle;
      k.insert(k.end(), {radius * std::cos(angle), radius * std::sin(angle), 0});
    }
  }
  std::vector<pixel> disc(pixels), maps(2 * pixels);
  for (unsigned i = 0; i < pixels; ++i) {
    const unsigned column = i % size, row = i / size;
    const float u = static_cast<float>(column) / middle - 1, v = static_cast<float>(row) / middle - 1;
    disc[i] = u * u + v * v < 0.5F ? 1.0F : 0.0F;
    maps[i] = 1 - u;  // Each coil sees its own side best.
    maps[pixels + i] = 1 + u;
  }

  const residua::on_host side;
  const residua::nufft F(shape, k, side);
  const residua::sense A(F, maps, side);
  residua::dual_vector<pixel> kspace(A.rows()), image(pixels, pixel{});
  A.apply(disc, kspace, side);

  const residua::roughness_penalty R(shape, 0.1, residua::hyperbola(0.05));  // Keeps edges.
  auto solver = residua::compile(residua::pwls(A, R), side);
  const auto result = solver.solve(kspace, image, {.relative = 1e-4F});

  const auto values = image.to_vector();
  std::printf("%s, %.1f at the centre and %.1f in a corner\n", to_string(result.status),
              abs(values[pixels / 2 + size / 2]), abs(values[0]));
  return result.converged() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "radial_mri: %s\n", failure.what());
  return 2;
}
