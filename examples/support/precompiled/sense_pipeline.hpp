// The operators and the solvers of a SENSE reconstruction, on either side.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/mri.hpp>
#include <residua/pwls.hpp>

#include "support/precompiled/sense_penalty.hpp"
#include "support/precompiled/sense_reconstruction.hpp"

namespace support {

/// The reconstruction on one side. `Target` is `on_host` or `on_device`, and `Side` is its operators' name
/// for it. All slots share the encoding's tables and the Toeplitz kernel.
template <class Real, class Target, class Side>
class sense_pipeline : public sense_reconstruction<Real> {
  using pixel = residua::complex<Real>;
  using reals = cuda::std::span<const Real>;
  using vector = typename sense_reconstruction<Real>::vector;
  using fourier = residua::fourier_operator<Real, Side>;
  using nufft = residua::nufft<Real, Side>;
  using cartesian_fft = residua::cartesian_fft<Real, Side>;
  using normal = residua::normal_operator<Real, Side>;
  using circulant = residua::circulant_preconditioner<Real, Side>;
  using method = residua::pwls_method<fourier, either_penalty, normal, circulant>;
  using batch = residua::pwls_batch<method>;
  static constexpr bool on_device = std::is_same_v<Target, residua::on_device>;
  static constexpr bool in_float = std::is_same_v<Real, float>;
  static constexpr double default_accuracy = in_float ? residua::nufft_options{}.accuracy : 1e-10;
  static constexpr double default_field_accuracy =
      in_float ? residua::off_resonance_options{}.accuracy : 1e-8;

 public:
  sense_pipeline(const Target& side, const acquisition<Real>& scan, const sense_choices& choices)
      : side_(side),
        choices_(choices),
        shape_(scan.shape),
        sets_(scan.sets),
        trajectory_(std::span(scan.trajectory.data(), scan.trajectory.size())),
        weights_(std::span(scan.weights.data(), scan.weights.size())) {
    if (choices.batch == 0) throw residua::usage_error("a batch needs at least one slot");
    if (scan.field_map.empty() != scan.times.empty())
      throw residua::usage_error("off-resonance needs both a field map and the times of the samples");
    if (scan.trajectory.empty()) {
      cartesian_ = std::make_unique<cartesian_fft>(scan.shape, scan.weights, side);
    } else {
      nufft_ = std::make_unique<nufft>(scan.shape, scan.trajectory, side,
                                       residua::nufft_options{choices.accuracy.value_or(default_accuracy)});
    }
    trajectory_.prefetch(side);
    weights_.prefetch(side);
    if (scan.field_map.empty()) {
      plan_slots(encoding(), [&](std::size_t /*slot*/) { return scan.maps; });
    } else {
      kept_maps_.assign(map_owners(), host_copy(scan.maps));
      plan_with_field(scan.field_map, scan.times);
    }
  }

  void set_sampling(reals trajectory, reals weights) override {
    if (!trajectory.empty()) require_length("the trajectory", trajectory.size(), trajectory_.size());
    require_length("the array of weights", weights.size(), weights_.size());
    residua::check_trajectory(shape_, trajectory);
    residua::check_weights(weights);
    finish();
    if (!trajectory.empty()) {
      replace(trajectory_, trajectory);
      nufft_->set_trajectory_async(trajectory_, side_);
    }
    replace(weights_, weights);
    if (cartesian_) cartesian_->set_mask_async(weights_, side_);
    slots_.at(0).N.set_weights_async(weights_, side_);
    follow_data(0, slots_.size());
  }

  void set_maps(cuda::std::span<const pixel> maps, std::size_t slot) override {
    if (slot >= map_owners())
      throw residua::usage_error("slot " + std::to_string(slot) + " has no maps of its own");
    finish();
    senses_.at(slot).set_maps(maps, side_);
    if (!kept_maps_.empty()) kept_maps_[slot] = host_copy(maps);
    follow_data(slot, choices_.maps_vary ? slot + 1 : slots_.size());
  }

  void set_field(reals field_map, reals times) override {
    if (kept_maps_.empty()) throw residua::usage_error("the reconstruction was planned without a field map");
    finish();
    plan_with_field(field_map, times);
  }

  void grid() override {
    if (nufft_) nufft_->set_trajectory_async(trajectory_.read(side_).span(), side_);
    slots_.at(0).N.set_weights_async(weights_.read(side_).span(), side_);
    for (slot_operators& each : slots_) {
      if (each.M) each.M->update_async(side_);
    }
  }

  void start(const vector& kspace, vector& image, const residua::stop_rule<Real>& stop,
             residua::start from) override {
    pending_ = solvers().solve_async(kspace, image, stop, {.start = from});
  }

  void start(cuda::std::span<const pixel> kspace, cuda::std::span<pixel> image,
             const residua::stop_rule<Real>& stop, const residua::solve_options<Real>& options,
             [[maybe_unused]] residua::optional_stream stream) override {
    if constexpr (on_device) solvers().use_stream(stream);
    pending_ = solvers().solve_async(kspace, image, stop, options);
  }

  [[nodiscard]] residua::solve_result<Real> result(std::size_t slot) override { return started(slot).get(); }
  [[nodiscard]] std::vector<double> costs(std::size_t slot) override { return started(slot).history(); }
  [[nodiscard]] bool preconditioned(std::size_t slot) override { return started(slot).preconditioned(); }

  [[nodiscard]] double data_curvature(std::size_t slot) const override { return slots_.at(slot).curvature; }
  [[nodiscard]] double beta(std::size_t slot) const override {
    return choices_.beta * (choices_.relative_beta ? data_curvature(slot) : 1);
  }
  [[nodiscard]] std::size_t segments() const override { return slots_.at(0).A.segments(); }

  [[nodiscard]] residua::lowering chosen_lowering() const override {
    return solvers().at(0).chosen_lowering();
  }
  [[nodiscard]] std::string explain() const override {
    const bool left_out = choices_.circulant && !slots_.at(0).M;
    return solvers().at(0).explain() +
           (left_out ? "No preconditioner, as there are several sets of maps.\n" : "");
  }
  [[nodiscard]] std::vector<cudaGraph_t> graphs() const override { return solvers().at(0).graphs(); }

 private:
  struct slot_operators {
    fourier A;
    normal N;
    double curvature;
    std::optional<circulant> M{};
  };

  [[nodiscard]] fourier encoding() const { return nufft_ ? fourier(*nufft_) : fourier(*cartesian_); }
  [[nodiscard]] std::size_t map_owners() const { return choices_.maps_vary ? choices_.batch : 1; }
  [[nodiscard]] batch& solvers() const {
    if (!solvers_) throw residua::usage_error("the reconstruction has no plan, as making a new one failed");
    return *solvers_;
  }
  [[nodiscard]] either_penalty penalty(std::size_t slot) const {
    return {shape_, sets_, choices_, beta(slot)};
  }
  [[nodiscard]] residua::penalty_strengths strengths(std::size_t slot) const {
    return {.roughness = choices_.tikhonov ? 0 : beta(slot), .tikhonov = choices_.tikhonov ? beta(slot) : 0};
  }

  void plan_with_field(reals field_map, reals times) {
    plan_slots(residua::off_resonance(encoding(), field_map, times, side_,
                                      {choices_.field_accuracy.value_or(default_field_accuracy)}),
               [&](std::size_t slot) -> cuda::std::span<const pixel> {
                 return {kept_maps_[slot].data(), kept_maps_[slot].size()};
               });
  }

  template <class Maps>
  void plan_slots(const fourier& F, const Maps& maps_of) {
    // The earlier plan goes first, as there may not be memory for two.
    pending_.clear();
    solvers_.reset();
    slots_.clear();
    senses_.clear();
    std::vector<method> methods;
    for (std::size_t slot = 0; slot < choices_.batch; ++slot) {
      if (slot < map_owners())
        senses_.emplace_back(F, maps_of(slot), side_, residua::sense_options{.sets = sets_});
      const fourier A = slot < map_owners() ? fourier(senses_[slot]) : senses_[0].with_own_scratch(side_);
      const normal N = slot == 0 ? normal(A, weights_, side_) : slots_[0].N.for_operator(A, side_);
      slots_.push_back({A, N, N.mean_diagonal(side_)});
      const either_penalty R = penalty(slot);
      if (choices_.circulant && sets_ == 1) slots_[slot].M.emplace(N, strengths(slot), side_);
      methods.push_back(residua::pwls(A, R)
                            .with_normal(N)
                            .with_preconditioner(slots_[slot].M)
                            .with_history(choices_.history));
    }
    solvers_ = std::make_unique<batch>(methods, side_);
  }

  /// Brings beta and the preconditioner of some slots up to date with their weights and maps, and waits.
  void follow_data(std::size_t first, std::size_t end) {
    for (std::size_t slot = first; slot < end; ++slot) {
      slot_operators& each = slots_[slot];
      each.curvature = slot < map_owners() ? each.N.mean_diagonal(side_) : slots_[0].curvature;
      solvers().at(slot).set_penalty(penalty(slot));
      if (each.M) each.M->update_async(strengths(slot), side_);
    }
    finish();
  }

  /// Solves may be on any of the caller's streams.
  static void finish() {
    if constexpr (on_device) residua::check_cuda(cudaDeviceSynchronize(), "waiting for the reconstruction");
  }

  static std::vector<pixel> host_copy(cuda::std::span<const pixel> maps) {
    if constexpr (on_device) {
      std::vector<pixel> copy(maps.size());
      finish();
      residua::check_cuda(cudaMemcpy(copy.data(), maps.data(), maps.size_bytes(), cudaMemcpyDefault),
                          "copying the maps");
      return copy;
    } else {
      return {maps.data(), maps.data() + maps.size()};
    }
  }

  static void require_length(const std::string& what, std::size_t found, std::size_t planned) {
    if (found == planned) return;
    throw residua::usage_error(what + " has " + std::to_string(found) + " elements, but " +
                               std::to_string(planned) + " were planned");
  }

  /// In place, as a captured `grid` reads the same memory.
  void replace(residua::dual_vector<Real>& held, reals values) const {
    if constexpr (on_device) {
      held.assign({values.data(), values.size()}, side_.stream);
    } else {
      std::copy_n(values.data(), values.size(), held.overwrite(side_).span().data());
    }
  }

  typename batch::pending& started(std::size_t slot) {
    if (slot >= pending_.size())
      throw residua::usage_error("no reconstruction was started in slot " + std::to_string(slot));
    return pending_[slot];
  }

  Target side_;
  sense_choices choices_;
  residua::image_shape shape_;
  std::size_t sets_;
  residua::dual_vector<Real> trajectory_;
  residua::dual_vector<Real> weights_;
  std::vector<std::vector<pixel>> kept_maps_;  ///< Only with a field, as another one makes new operators.
  std::unique_ptr<nufft> nufft_;               ///< Either this or the next.
  std::unique_ptr<cartesian_fft> cartesian_;
  std::vector<residua::sense<Real, Side>> senses_;
  std::vector<slot_operators> slots_;
  std::unique_ptr<batch> solvers_;
  std::vector<typename batch::pending> pending_;
};

}  // namespace support
