// Solves and times batch after batch with one plan, on either processor.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/dual_vector.hpp>

#include "recon_sense/batch.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/reconstruction.hpp"
#include "support/cuda_handles.hpp"
#include "support/precompiled/sense_reconstruction.hpp"
#include "support/progress.hpp"
#include "support/timing.hpp"

namespace recon_sense {

class reconstructor {
 public:
  static std::unique_ptr<reconstructor> on(residua::backend backend, const scan_layout& layout,
                                           const options& chosen);

  reconstructor() = default;
  reconstructor(const reconstructor&) = delete;
  reconstructor& operator=(const reconstructor&) = delete;
  virtual ~reconstructor() = default;

  // The first call plans. Later ones redo only the work that depends on an input that has changed.
  [[nodiscard]] virtual std::vector<reconstruction> run(batch_inputs inputs) = 0;
};

template <class Real>
class reconstructor_in final : public reconstructor {
 public:
  reconstructor_in(residua::backend backend, scan_layout layout, options chosen)
      : backend_(backend),
        layout_(std::move(layout)),
        chosen_(std::move(chosen)),
        maps_(batch_size(layout_, chosen_, backend)),
        stream_(support::make_stream(backend)) {}

  [[nodiscard]] std::vector<reconstruction> run(batch_inputs inputs) override {
    load(inputs);
    double setup_us = 0;
    if (!solver_) {
      plan(inputs);
      setup_us = median_microseconds("Gridding", support::default_most_copies, [&] { solver_->grid(); });
    }
    if (layout_.images() > 1) setup_us += microseconds([&] { follow(inputs); });

    // A graph with WHILE nodes, or with its loops written out, is costly to copy.
    const residua::stop_rule<Real> stop = chosen_.stop_rule<Real>();
    const double solve_us = median_microseconds(
        "Solving", 1, [&] { solver_->start(kspace_, image_, stop, residua::start::from_zero); });
    if (image_.captured()) image_.end_replays(stream());

    const auto count = static_cast<double>(inputs.images.size());
    std::vector<reconstruction> done;
    done.reserve(inputs.images.size());
    for (const batch_inputs::member& member : inputs.images)
      done.push_back(collect(done.size(), member.image, setup_us / count, solve_us / count));
    return done;
  }

 private:
  using pixel = residua::complex<Real>;
  using solver = support::sense_reconstruction<Real>;

  [[nodiscard]] cuda::stream_ref stream() const { return stream_.get(); }
  [[nodiscard]] bool on_gpu() const { return backend_ == residua::backend::gpu; }

  // In float, the input itself.
  template <class T>
  static decltype(auto) widened(const shared_input<T>& values) {
    if constexpr (std::is_same_v<Real, float>) {
      return *values;
    } else {
      using wide = std::conditional_t<std::is_same_v<T, sample>, pixel, Real>;
      return std::vector<wide>(values->begin(), values->end());
    }
  }

  // Moves the k-spaces to the solver's side. The timed work may be captured, so it can neither allocate nor
  // transfer.
  void load(batch_inputs& inputs) {
    const std::size_t count = inputs.images.size();
    if (image_.size() != count * layout_.unknowns()) {
      kspace_ = typename solver::vector(count * layout_.coils * layout_.samples);
      image_ = typename solver::vector(count * layout_.unknowns(), pixel{});
    }
    auto kspaces = kspace_.overwrite(residua::host);
    auto next = kspaces.begin();
    for (batch_inputs::member& member : inputs.images)
      next = std::ranges::copy(std::exchange(member.kspace, {}), next).out;
    kspaces.release();
    if (!on_gpu()) return;
    kspace_.prefetch(stream());
    image_.prefetch(stream());
  }

  [[nodiscard]] support::sense_choices choices() const {
    constexpr std::uint32_t last_costed_iterate = 1'000'000;
    const std::uint32_t limit = chosen_.stop_rule<Real>().max_iterations;
    return {.beta = chosen_.relative_beta.value_or(chosen_.beta.value_or(0)),
            .delta = chosen_.delta,
            .circulant = chosen_.circulant(),
            .history = chosen_.costs_path.empty() ? 0 : std::min(limit, last_costed_iterate) + 1,
            .tikhonov = chosen_.tikhonov(),
            .relative_beta = chosen_.relative_beta.has_value(),
            .field_accuracy = chosen_.field_accuracy,
            .batch = maps_.size(),
            .maps_vary = layout_.maps_vary};
  }

  void plan(const batch_inputs& inputs) {
    std::optional<support::progress> shown;  // A scan of several images has a line of its own.
    if (layout_.images() == 1) shown.emplace("Planning");
    const std::vector<Real>& trajectory = widened(inputs.trajectory);
    const std::vector<Real>& weights = widened(inputs.weights);
    const std::vector<pixel>& maps = widened(inputs.images.front().maps);
    const std::vector<Real>& field_map = widened(inputs.field_map);
    const std::vector<Real>& times = widened(inputs.times);
    const support::acquisition<Real> acquired{layout_.shape, span_of(trajectory), span_of(weights),
                                              span_of(maps), layout_.sets,        span_of(field_map),
                                              span_of(times)};
    solver_ = on_gpu() ? solver::on(residua::on_device{stream()}, acquired, choices())
                       : solver::on(residua::on_host{}, acquired, choices());
    set_up_ = {inputs.trajectory, inputs.weights, inputs.times, inputs.field_map};
    std::ranges::fill(maps_, inputs.images.front().maps);
  }

  void follow(const batch_inputs& inputs) {
    if (inputs.trajectory != set_up_.trajectory || inputs.weights != set_up_.weights) {
      const auto trajectory =
          inputs.trajectory != set_up_.trajectory ? widened(inputs.trajectory) : std::vector<Real>{};
      solver_->set_sampling(span_of(trajectory), span_of(widened(inputs.weights)));
    }
    if (inputs.field_map != set_up_.field_map || inputs.times != set_up_.times)
      solver_->set_field(span_of(widened(inputs.field_map)), span_of(widened(inputs.times)));
    set_up_ = {inputs.trajectory, inputs.weights, inputs.times, inputs.field_map};
    for (std::size_t slot = 0; slot < inputs.images.size(); ++slot) {
      const shared_input<sample>& maps = inputs.images[slot].maps;
      if (std::exchange(maps_[slot], maps) != maps) solver_->set_maps(span_of(widened(maps)), slot);
    }
  }

  [[nodiscard]] reconstruction collect(std::size_t slot, std::size_t image, double setup_us,
                                       double solve_us) {
    const residua::solve_result<Real> result = solver_->result(slot);
    const image_report report{.image = image,
                              .result = {result.status, result.iterations, result.residual,
                                         result.relative_residual, result.failed_knot},
                              .lowering = solver_->chosen_lowering(),
                              .preconditioned = solver_->preconditioned(slot),
                              .beta = solver_->beta(slot),
                              .data_curvature = solver_->data_curvature(slot),
                              .segments = solver_->segments(),
                              .setup_us = setup_us,
                              .solve_us = solve_us};
    std::vector<double> costs = chosen_.costs_path.empty() ? std::vector<double>{} : solver_->costs(slot);
    const auto all = image_.read(residua::host);
    const auto own = all.span().subspan(slot * layout_.unknowns(), layout_.unknowns());
    return {report, {own.begin(), own.end()}, std::move(costs)};
  }

  template <class Work>
  double microseconds(const Work& work) {
    const auto wait = [&] {
      if (on_gpu()) residua::check_cuda(cudaStreamSynchronize(stream_.get()), "reconstructing a batch");
    };
    wait();
    const auto start = std::chrono::steady_clock::now();
    work();
    wait();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }

  // The GPU's own clock needs a graph and a warm-up, which would triple the work of a long scan.
  template <class Work>
  double median_microseconds(const char* activity, int most_copies, const Work& work) {
    const int runs = chosen_.common.repeat;
    if (layout_.images() == 1)
      return support::median_microseconds(backend_, stream_.get(), runs, activity, work, most_copies);
    std::vector<double> samples(static_cast<std::size_t>(runs));
    for (double& time : samples) time = microseconds(work);
    return support::median(samples);
  }

  residua::backend backend_;
  scan_layout layout_;
  options chosen_;
  batch_inputs set_up_;                     // What the solver has. It holds no images.
  std::vector<shared_input<sample>> maps_;  // Those of each slot.
  support::owned_stream stream_;
  typename solver::vector kspace_;
  typename solver::vector image_;
  std::unique_ptr<solver> solver_;
};

inline std::unique_ptr<reconstructor> reconstructor::on(residua::backend backend, const scan_layout& layout,
                                                        const options& chosen) {
  if (chosen.in_float()) return std::make_unique<reconstructor_in<float>>(backend, layout, chosen);
  return std::make_unique<reconstructor_in<double>>(backend, layout, chosen);
}

}  // namespace recon_sense
