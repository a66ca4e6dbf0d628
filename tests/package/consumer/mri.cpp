// Reconstructs an image of three pixels from its k-space on the CPU, and prints it.
#include <exception>
#include <iostream>

#include <residua/mri.hpp>
#include <residua/pwls.hpp>

int main() try {
  using residua::host;
  using vector = residua::dual_vector<residua::complex<float>>;
  const residua::cartesian_fft<float, residua::host_t> A(residua::image_shape(3), host);
  const vector truth{2, 4, 6};
  vector kspace(3), image{0, 0, 0};
  A.apply(truth.read(host).span(), kspace.overwrite(host).span(), host);

  // A is unitary, so this penalty halves the image.
  auto solver = residua::compile(residua::pwls(A, residua::tikhonov_penalty(1)), residua::on_host{});

  std::cout << to_string(solver.solve_async(kspace, image).get().status);
  for (const auto pixel : image.read(host)) std::cout << ' ' << pixel.real();
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
