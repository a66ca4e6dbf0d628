// A random batch of block-tridiagonal systems, with random options of the batched solver.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <residua/dual_vector.hpp>

#include "soak/systems/job.hpp"
#include "support/cuda_handles.hpp"
#include "support/precompiled/batched.cuh"

namespace soak {

namespace batched = residua::batched;
using residua::backend;
using residua::dual_vector;

/// Releases its guards at its end, so that spans of any side and type can be gathered for one call.
class open_arrays {
 public:
  open_arrays(backend side, cudaStream_t stream) : side_(side), stream_(stream) {}

  template <class T>
  cuda::std::span<T> operator()(dual_vector<T>& array) {
    return side_ == backend::gpu ? hold(array.modify(stream_)) : hold(array.modify(residua::host));
  }

 private:
  template <class Guard>
  auto hold(Guard guard) {
    const auto elements = guard.span();
    guards_.push_back(std::make_shared<Guard>(std::move(guard)));
    return elements;
  }

  backend side_;
  cudaStream_t stream_;
  std::vector<std::shared_ptr<void>> guards_;
};

template <class T>
class packed_batch {
 public:
  packed_batch(const std::vector<trial>& trials, const conditions& given)
      : given_(given),
        S_(joined(trials, &trial::A)),
        earlier_S_(joined(trials, &trial::earlier_A)),
        Pinv_(given.inherits == inheritance::preconditioner ? S_.size() : 0, T{NAN}),
        b_(joined(trials, &trial::b)),
        guess_(joined(trials, &trial::guess)),
        x_(joined(trials, &trial::x)),
        earlier_x_(given.inherits == inheritance::factor ? x_.size() : 0, T{NAN}),
        results_(trials.size(), residua::solve_result<T>{}),
        earlier_results_(results_),
        common_rule_(given.shares_rule ? narrowed<T>(trials[0].stop) : residua::stop_rule<T>{}) {
    std::vector<residua::stop_rule<T>> rules;
    std::vector<std::uint8_t> skip;
    for (const trial& system : trials) {
      if (!given.shares_rule) rules.push_back(narrowed<T>(system.stop));
      if (given.masks) skip.push_back(system.skip ? 1 : 0);
    }
    rules_ = dual_vector(rules);
    skip_ = dual_vector(skip);
  }

  /// A path that does not fit the shape or the device is left to the solver.
  job_result solve(const batched::shape& sizes, batched::options choices) {
    const batched::preconditioner kind = choices.preconditioner;
    if (given_.inherits == inheritance::preconditioner)
      choices.preconditioner = batched::preconditioner::given;
    batched::solver<T> solver = [&] {
      try {
        return batched::solver<T>(sizes, choices);
      } catch (const residua::usage_error&) {
        choices.path = batched::path::automatic;
        return batched::solver<T>(sizes, choices);
      }
    }();
    const support::owned_stream stream = support::make_stream(choices.backend);
    enqueue(solver, kind, choices, stream.get());

    job_result solved{(given_.direct ? "cholesky " : "pcg ") + std::string(solver.path_name()), {}};
    const auto x = x_.read(residua::host);
    for (const T* first = x.begin(); const auto& result : results_.read(residua::host)) {
      solved.outcomes.push_back(tridiag::outcome::of<T>({first, first + sizes.unknowns()}, result));
      first += sizes.unknowns();
    }
    return solved;
  }

 private:
  static dual_vector<T> joined(const std::vector<trial>& trials, values trial::* array) {
    dual_vector<T> all(trials.size() * (trials[0].*array).size());
    const auto elements = all.overwrite(residua::host);
    T* next = elements.begin();
    for (const trial& system : trials) {
      for (const double value : system.*array) *next++ = static_cast<T>(value);
    }
    return all;
  }

  void enqueue(batched::solver<T>& solver, batched::preconditioner kind, const batched::options& choices,
               cudaStream_t stream) {
    open_arrays open(choices.backend, stream);
    batched::systems<T> memory{.S = open(S_),
                               .x = open(x_),
                               .results = open(results_),
                               .stop_rules = open(rules_),
                               .skip = open(skip_)};
    memory.b = given_.x_is == alias::b ? memory.x : open(b_);
    if (given_.warm) memory.guess = given_.x_is == alias::guess ? memory.x : open(guess_);
    if (given_.inherits == inheritance::factor) {
      solver.solve(
          {.S = open(earlier_S_), .b = memory.b, .x = open(earlier_x_), .results = open(earlier_results_)},
          {.max_iterations = 0}, stream);
      solver.solve_with_kept_factors(memory, common_rule_, stream);
      return;
    }
    if (choices.keep_factors) {
      solver.factor(memory.S, stream);
      solver.solve_factored(memory, common_rule_, stream);
      return;
    }
    if (given_.inherits == inheritance::preconditioner) {
      const cuda::std::span<T> Pinv = open(Pinv_);
      solver.build_preconditioner(kind, Pinv, open(earlier_S_), stream);
      memory.Pinv = Pinv;
    }
    solver.solve(memory, common_rule_, stream);
  }

  conditions given_;
  dual_vector<T> S_, earlier_S_, Pinv_, b_, guess_, x_, earlier_x_;
  dual_vector<residua::solve_result<T>> results_, earlier_results_;
  residua::stop_rule<T> common_rule_;
  dual_vector<residua::stop_rule<T>> rules_;
  dual_vector<std::uint8_t> skip_;
};

template <class T>
job::solving prepare_batch(const std::vector<trial>& trials, const conditions& given, batched::shape sizes,
                           batched::options choices) {
  const auto batch = std::make_shared<packed_batch<T>>(trials, given);
  return [=] { return batch->solve(sizes, choices); };
}

/// Small, as in a robot's controller, wide or lengthy. Small systems come in the largest batches.
inline batched::shape draw_shape(batched::path path, const job_limits& limits, random_source& random) {
  struct family {
    int fewest_states, most_states, fewest_knots, most_knots;
  };
  constexpr family small{1, 8, 1, 16};
  constexpr family usual{2, 24, 4, 160};
  constexpr family wide{17, 100, 1, 64};
  constexpr family lengthy{1, 24, 128, 6000};
  constexpr int entries_in_a_batch = 1 << 21;
  constexpr int systems_on_a_grid = 32;  // Each needs multiprocessors of its own.
  for (;;) {
    const family range = random.one_of({small, small, small, usual, usual, wide, lengthy});
    const int n = random.by_octaves(range.fewest_states, range.most_states);
    const int knots = random.by_octaves(range.fewest_knots, range.most_knots);
    const int entries = 3 * n * n * knots;
    if (entries > limits.entries) continue;
    const int most = std::clamp(entries_in_a_batch / entries, 1, limits.systems);
    const int batch = path == batched::path::grid || random.chance(0.2)
                          ? random.by_octaves(1, std::min(most, systems_on_a_grid))
                          : random.integer((most + 1) / 2, most);
    return {static_cast<std::uint32_t>(n), static_cast<std::uint32_t>(knots),
            static_cast<std::size_t>(batch)};
  }
}

/// A seed gives the same systems on both back ends.
inline job batched_job(std::uint64_t seed, backend side, const job_limits& limits) {
  using batched::path;
  using kind = batched::preconditioner;
  random_source random(seed);
  conditions given{random.one_of({in_float, in_double})};
  given.direct = random.chance(0.45);
  given.warm = random.chance(0.5);
  given.shares_rule = random.chance(0.2);
  given.masks = random.chance(0.2);
  given.x_is = random.one_of({alias::nothing, alias::b, given.warm ? alias::guess : alias::nothing});
  if (random.chance(0.25)) given.inherits = given.direct ? inheritance::factor : inheritance::preconditioner;

  const path forced = given.direct ? random.one_of({path::automatic, path::resident, path::cluster,
                                                    path::spilled, path::grid, path::two_ended})
                                   : random.one_of({path::automatic, path::resident, path::cluster,
                                                    path::streamed, path::spilled, path::grid});
  const bool factors_apart =
      given.direct && !given.warm && given.inherits == inheritance::nothing && seed % 3 == 0;
  const batched::options choices{
      .backend = side,
      .method = given.direct ? batched::method::cholesky : batched::method::pcg,
      .preconditioner = given.direct ? kind::stair : random.one_of({kind::stair, kind::jacobi, kind::none}),
      .path = side == backend::gpu ? forced : path::automatic,
      .keep_factors = factors_apart || given.inherits == inheritance::factor};
  const batched::shape sizes = draw_shape(forced, limits, random);
  given.count = sizes.batch;
  given.scales_rows = choices.preconditioner != kind::none;
  given.patience = limits.patience_for(static_cast<int>(sizes.unknowns()), given.direct);

  constexpr std::array preconditioners{"stair", "jacobi", "no preconditioner"};
  const std::string settings =
      std::to_string(sizes.knots) + " knots of " + std::to_string(sizes.state_size) + " states, path " +
      batched::detail::name_of(choices.path) + ", " +
      (given.direct ? "cholesky" : preconditioners.at(static_cast<std::size_t>(choices.preconditioner))) +
      (factors_apart ? ", factored apart" : "");
  const auto prepare = given.type.single ? prepare_batch<float> : prepare_batch<double>;
  return {seed, given, settings,
          [=] { return strip_pattern(static_cast<int>(sizes.state_size), static_cast<int>(sizes.knots)); },
          [=](const pattern& /*layout*/, const std::vector<trial>& trials) {
            return prepare(trials, given, sizes, choices);
          }};
}

}  // namespace soak
