// What the released manual shows of MRI. The trajectory is the whole grid of 2 x 2, so A is unitary.
#pragma once

#include <residua/mri.hpp>
#include <residua/pwls.hpp>

#include "released/either_side.hpp"

namespace released {

template <class Side, class Target>
void check_mri(Side stream, const Target& target) {
  using pixel = residua::complex<float>;
  const residua::image_shape shape(2, 2);
  const floats trajectory{-1, -1, 0, 0, -1, 0, -1, 0, 0, 0, 0, 0}, weights(4, 1);
  const std::vector<pixel> maps(4, 1);
  const dual_vector<pixel> truth{2, 2, 2, 2};
  dual_vector<pixel> kspace(4), image(4, pixel{});
  residua::check_trajectory<float>(shape, trajectory);
  residua::check_trajectory_units<float>(shape, trajectory);
  residua::check_weights<float>(weights);

  // [normal_operator]
  const residua::sense A(residua::nufft<float, Side>(shape, trajectory, stream), maps, stream);
  const residua::normal_operator N(A, weights, stream);
  const residua::circulant_preconditioner M(N, {.roughness = 0.1}, stream);
  const residua::roughness_penalty R(shape, 0.1, residua::hyperbola(0.5));
  auto solver = residua::compile(residua::pwls(A, R).with_normal(N).with_preconditioner(M), target);
  // [normal_operator]
  A.apply(truth.read(stream).span(), kspace.overwrite(stream).span(), stream);
  CHECK(solver.solve_async(kspace, image).get().converged());
  CHECK(holds(image, {2, 2, 2, 2}));
  CHECK((A.rows() == 4 && A.columns() == 4 && A.bytes() > 0 && !A.explain().empty()));

  const dual_vector<float> w(weights);
  const auto held = w.read(stream);
  CHECK(residua::pwls(A, R).with_weights({held.span(), stream}).with_history(4).history == 4);
  auto logged =
      residua::compile(residua::pwls(A, R).with_normal(N).with_preconditioner(M).with_history(2), target);
  logged.set_penalty(residua::roughness_penalty(shape, 0.2, residua::hyperbola(1)));
  auto pending = logged.solve_async(kspace, image, {.relative = 0, .max_iterations = 1},
                                    {.start = residua::start::from_zero});
  CHECK(std::abs(pending.history().at(0) - 8) < 1e-3);

  // One plan for many frames.
  residua::nufft<float, Side> F(shape, std::size_t{4}, stream, {.accuracy = 1e-5});
  const residua::sense coils(F, maps, stream, {.memory_budget = 1 << 20});
  residua::normal_operator normal(coils, stream, {.memory_budget = 1 << 20, .allow_fused = false});
  F.set_trajectory(trajectory, stream);
  normal.set_weights(weights, stream);
  residua::circulant_preconditioner inverse(normal, {.roughness = 0, .tikhonov = 1}, stream);
  const dual_vector<float> k(trajectory);
  F.set_trajectory_async(k.read(stream).span(), stream);
  normal.set_weights_async(held.span(), stream);
  inverse.update_async(stream);
  normal.apply(truth.read(stream).span(), image.overwrite(stream).span(), stream);
  CHECK(holds(image, {2, 2, 2, 2}));
  inverse.apply(truth.read(stream).span(), image.overwrite(stream).span(), stream);
  CHECK(holds(image, {1, 1, 1, 1}));

  const residua::fourier_operator<float, Side> grid =
      residua::cartesian_fft<float, Side>(shape, weights, stream);
  grid.apply_adjoint(kspace.read(stream).span(), image.overwrite(stream).span(), stream);
  CHECK(holds(image, {2, 2, 2, 2}));
}

}  // namespace released
