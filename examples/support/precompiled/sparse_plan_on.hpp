// What stands behind sparse_plan.hpp.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "support/precompiled/sparse_plan.hpp"
#include "support/precompiled/sparse_solvers.hpp"

namespace support {

template <class T, class Side>
class sparse_plan_on final : public sparse_plan<T> {
  using real = residua::real_t<T>;

 public:
  sparse_plan_on(const Side& side, const residua::csr_view<T>& matrix, const sparse_choices<T>& choices)
      : side_(side),
        choices_(choices),
        A_(matrix, side),
        N_(choices.constants_are_null
               ? residua::null_space<T>(A_, side, choices.null_options)
               : residua::null_space<T>(A_, choices.null_vectors, side, choices.null_options)) {}

  void use_stream([[maybe_unused]] residua::optional_stream stream) override {
    if constexpr (std::is_same_v<Side, residua::on_device>) {
      side_.stream = stream;
      if (running_) std::visit([&](auto& run) { run.solver.use_stream(stream); }, *running_);
    }
  }

  void build_preconditioner() override {
    running_.reset();
    M_.reset();
    if (choices_.preconditioner == sparse_preconditioner::amg) {
      const residua::multigrid<T> M(A_, side_, {.block_size = choices_.block_size}, choices_.near_null);
      warning_ = M.warning();
      M_.emplace(M, side_);
    } else if (choices_.preconditioner == sparse_preconditioner::block_jacobi) {
      M_.emplace(residua::block_jacobi<T>(A_, choices_.block_size, side_), side_);
    } else {
      const bool is_off = choices_.preconditioner == sparse_preconditioner::none;
      M_.emplace(
          diagonal_.emplace(is_off ? residua::jacobi<T>::off(A_, side_) : residua::jacobi<T>(A_, side_)),
          side_);
    }
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): the interface says what comes first.
  void compile(std::size_t columns) override {
    if (!M_) build_preconditioner();
    if (!running_ || columns != columns_) {
      const residua::in_columns<Side> target(columns, side_);
      const residua::cg_options options{.history = choices_.history};
      running_.reset();
      if (diagonal_ && N_.dimension() == 0) {
        running_.emplace(fused{residua::compile(residua::cg(A_, *diagonal_, options), target)});
      } else {
        running_.emplace(general{residua::compile(residua::cg(A_, *M_, N_, options), target)});
      }
      columns_ = columns;
    }
  }

  [[nodiscard]] sparse_summary summary() const override {
    return std::visit(
        [&](const auto& run) {
          return sparse_summary{run.solver.chosen_lowering(), run.solver.capacity(), run.solver.explain(),
                                warning_};
        },
        *running_);
  }

  void refresh_preconditioner() override { M_->refresh(side_); }

  void start(cuda::std::span<const T> b, cuda::std::span<T> x, const residua::stop_rule<real>& stop,
             const residua::solve_options<real>& options,
             cuda::std::span<residua::load_balance<real>> balances) override {
    if (auto* const plain = std::get_if<fused>(&*running_)) {
      plain->latest.emplace(plain->solver.solve_async(b, x, stop, options));
    } else {
      auto& run = std::get<general>(*running_);
      run.latest.emplace(run.solver.solve_async(b, x, stop, options, balances));
    }
  }

  std::vector<residua::projected_result<real>> results() override {
    if (auto* const run = std::get_if<general>(&*running_)) return run->latest->get();
    std::vector<residua::projected_result<real>> all;
    for (const auto& result : std::get<fused>(*running_).latest->get()) all.push_back({result, {}});
    return all;
  }

  std::vector<double> history(std::size_t column) override {
    return std::visit([&](auto& run) { return run.latest->history(column); }, *running_);
  }
  // NOLINTEND(bugprone-unchecked-optional-access)

 private:
  template <class Solver>
  struct running {
    Solver solver;
    std::optional<typename Solver::pending> latest{};
  };
  using fused = running<residua::columns_solver<sparse_method<T>>>;
  using general = running<residua::projected_columns_solver<residua::projected_cg_method<
      residua::csr_operator<T>, residua::any_preconditioner<T>, residua::null_space<T>>>>;

  Side side_;
  sparse_choices<T> choices_;
  residua::csr_operator<T> A_;
  residua::null_space<T> N_;
  std::optional<residua::jacobi<T>> diagonal_;
  std::optional<residua::any_preconditioner<T>> M_;
  std::string warning_;
  std::optional<std::variant<fused, general>> running_;
  std::size_t columns_ = 0;
};

template <class T>
template <class Side>
std::unique_ptr<sparse_plan<T>> sparse_plan<T>::on(const Side& side, const residua::csr_view<T>& matrix,
                                                   const sparse_choices<T>& choices) {
  return std::make_unique<sparse_plan_on<T, Side>>(side, matrix, choices);
}

}  // namespace support

// Other programs may link multigrid's constructor too.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SUPPORT_SPARSE_PLAN(T, Side)                                                                      \
  template residua::multigrid<T>::multigrid(const residua::csr_operator<T>&, const Side&,                 \
                                            const residua::multigrid_options&, cuda::std::span<const T>); \
  template std::unique_ptr<support::sparse_plan<T>> support::sparse_plan<T>::on(                          \
      const Side&, const residua::csr_view<T>&, const support::sparse_choices<T>&)
// NOLINTEND(bugprone-macro-parentheses)
