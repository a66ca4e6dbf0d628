// The operators and the solver of a SENSE reconstruction, on either side.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/mri.hpp>
#include <residua/pwls.hpp>

#include "support/precompiled/sense_reconstruction.hpp"

namespace support {

/// The quadratic potential or the hyperbola, so that the choice needs no second solver.
class either_potential {
 public:
  explicit either_potential(std::optional<double> delta) : edges_(delta.value_or(1)), quadratic_(!delta) {}

  [[nodiscard]] bool is_quadratic() const { return quadratic_; }
  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto value(T t) const {
    return quadratic_ ? residua::quadratic{}.value(t) : edges_.value(t);
  }
  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto weight(T t) const {
    return quadratic_ ? residua::quadratic{}.weight(t) : edges_.weight(t);
  }

 private:
  residua::hyperbola edges_;
  bool quadratic_;
};

/// The reconstruction on one side. `Target` is `on_host` or `on_device`, and `Side` is its operators' name
/// for it.
template <class Real, class Target, class Side>
class sense_pipeline : public sense_reconstruction<Real> {
  using vector = typename sense_reconstruction<Real>::vector;
  using fourier = residua::fourier_operator<Real, Side>;
  using normal = residua::normal_operator<Real, Side>;
  using circulant = residua::circulant_preconditioner<Real, Side>;
  using penalty = residua::roughness_penalty<either_potential>;
  using solver = residua::pwls_solver<residua::pwls_method<fourier, penalty, normal, circulant>>;

 public:
  sense_pipeline(const Target& side, const acquisition<Real>& scan, const sense_choices& choices)
      : side_(side),
        trajectory_(std::span(scan.trajectory.data(), scan.trajectory.size())),
        weights_(std::span(scan.weights.data(), scan.weights.size())),
        nufft_(make_nufft(scan, choices)),
        A_(residua::sense(nufft_
                              ? fourier(*nufft_)
                              : fourier(residua::cartesian_fft<Real, Side>(scan.shape, scan.weights, side)),
                          scan.maps, side)),
        N_(A_, scan.weights, side),
        M_(choices.circulant ? std::optional(circulant(N_, {.roughness = choices.beta}, side))
                             : std::nullopt),
        solver_(residua::pwls(A_, penalty(scan.shape, choices.beta, either_potential(choices.delta)))
                    .with_normal(N_)
                    .with_preconditioner(M_)
                    .with_history(choices.history),
                side) {
    trajectory_.prefetch(side);
    weights_.prefetch(side);
  }

  void grid() override {
    if (nufft_) nufft_->set_trajectory_async(trajectory_.read(side_).span(), side_);
    N_.set_weights_async(weights_.read(side_).span(), side_);
    if (M_) M_->update_async(side_);
  }

  void start(const vector& kspace, vector& image, const residua::stop_rule<Real>& stop,
             residua::start from) override {
    pending_ = solver_.solve_async(kspace, image, stop, {.start = from});
  }

  void start(cuda::std::span<const residua::complex<Real>> kspace,
             cuda::std::span<residua::complex<Real>> image, const residua::stop_rule<Real>& stop,
             const residua::solve_options<Real>& options,
             [[maybe_unused]] residua::optional_stream stream) override {
    if constexpr (std::is_same_v<Target, residua::on_device>) solver_.use_stream(stream);
    pending_ = solver_.solve_async(kspace, image, stop, options);
  }

  [[nodiscard]] residua::solve_result<Real> result() override { return started().get(); }
  [[nodiscard]] std::vector<double> costs() override { return started().history(); }
  [[nodiscard]] bool preconditioned() override { return started().preconditioned(); }
  [[nodiscard]] residua::lowering chosen_lowering() const override { return solver_.chosen_lowering(); }
  [[nodiscard]] std::string explain() const override { return solver_.explain(); }
  [[nodiscard]] std::vector<cudaGraph_t> graphs() const override { return solver_.graphs(); }

 private:
  [[nodiscard]] std::optional<residua::nufft<Real, Side>> make_nufft(const acquisition<Real>& scan,
                                                                     const sense_choices& choices) const {
    if (scan.trajectory.empty()) return std::nullopt;
    return residua::nufft<Real, Side>(scan.shape, scan.trajectory, side_, {.accuracy = choices.accuracy});
  }

  typename solver::pending& started() {
    if (!pending_) throw residua::usage_error("no reconstruction was started");
    return *pending_;
  }

  Target side_;
  residua::dual_vector<Real> trajectory_;
  residua::dual_vector<Real> weights_;
  std::optional<residua::nufft<Real, Side>> nufft_;
  fourier A_;
  normal N_;
  std::optional<circulant> M_;
  solver solver_;
  std::optional<typename solver::pending> pending_;
};

}  // namespace support
