// The kernels of CG over ranks, in the emulator, on a stream that runs as late as CUDA would allow. A missing
// wait would let MPI or the host read what is not there yet.
#include "simt/simt.hpp"
// The emulator comes before any device header.

#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <stdexcept>

#include <residua/distributed/detail/kernel_passes.cuh>

#include "distributed/harness.hpp"

namespace emulated_ranks {
namespace {

struct device : residua::on_host {
  unsigned seed = 0;
  int* launches_left = nullptr;  ///< The launch that brings it to 0 fails.
};

class late_queue {
 public:
  explicit late_queue(const device& given) : device_(given) {}

  [[nodiscard]] static residua::host_t side() { return residua::host; }
  [[nodiscard]] static residua::on_host target() { return {}; }
  [[nodiscard]] static std::size_t max_blocks() { return 2; }
  void enter() { waiting_.clear(); }  // What a failure left would write to vectors that are gone.

  template <class Work>
  unsigned launch(const Work& work, std::size_t threads) {
    if (device_.launches_left != nullptr && --*device_.launches_left == 0)
      throw std::runtime_error("the GPU failed");
    const unsigned blocks = threads > 32 ? 2 : 1;
    waiting_.emplace_back(
        [=, seed = device_.seed++] { simt::launch(blocks, 32, Work::shared_bytes, seed, work); });
    return blocks;
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    const auto* const first = static_cast<const std::byte*>(from);
    waiting_.emplace_back([=, is_late = pinned_.contains(from), now = std::vector(first, first + bytes)] {
      std::memcpy(to, is_late ? from : now.data(), bytes);
    });
  }

  std::shared_ptr<void> pinned(std::size_t bytes) {
    const auto memory = std::make_shared<std::vector<std::byte>>(bytes, std::byte{0xff});
    pinned_.insert(memory->data());
    return {memory, memory->data()};
  }

  void mark() { marked_ = waiting_.size(); }
  void wait_for_mark() {
    for (; marked_ > 0; --marked_, waiting_.pop_front()) waiting_.front()();
  }
  void wait() {
    mark();
    wait_for_mark();
  }

 private:
  device device_;
  std::deque<std::function<void()>> waiting_;
  std::size_t marked_ = 0;
  std::set<const void*> pinned_;
};

template <class Program, class T, class... Arguments>
auto compile(const Program& text, const residua::detail::over_ranks<device, T>& target,
             const Arguments&... given) {
  namespace lowering = residua::program::detail;
  return lowering::compile_over_ranks<lowering::kernel_passes<Program, T, late_queue>>(
      text, *target.part, late_queue(target), residua::host, given...);
}

}  // namespace
}  // namespace emulated_ranks

namespace over_ranks {

TEST_CASE("the kernels solve by either route, with the same bits in any order of their threads") {
  const entries<double> whole = sparse::with_hubs<double>(60);
  const std::vector<double> b = sparse::random_values<double>(60, 1);
  const auto run = [&](residua::halo_route route, unsigned seed) {
    const residua::distributed_csr A(world(), rows_of(whole, uneven_share(world(), 60)), residua::host,
                                     {route, {.lanes = 2, .long_row = 8}});
    auto solver =
        compile(cg(A, jacobi_of(A, residua::host), {.history = 50}), emulated_ranks::device{{}, seed});
    solution<double> found = solve_with(solver, A, b);
    CHECK(solver.history().back() == found.relative_residual);
    return found;
  };
  const solution<double> staged = run(residua::halo_route::pinned_memory, 1);
  CHECK(staged.converged());
  CHECK(std::abs(staged.relative_residual / whole.relative_residual(b, staged.x) - 1) < 1e-3);
  CHECK(staged.relative_residual <= 1e-10);
  CHECK(run(residua::halo_route::device_pointers, 1000).x == staged.x);
}

TEST_CASE("the kernels project out a null space") {
  const entries<double> whole = free_grid<double>(4);
  const residua::distributed_csr A(world(), rows_of(whole, uneven_share(world(), 16)), residua::host);
  auto solver = compile(cg(A, residua::null_space(A, residua::host)), emulated_ranks::device{});
  std::vector<double> b(16);
  b.front() = 1;
  b.back() = -1;
  const solution<double> found = solve_with(solver, A, b, {}, std::vector<double>(16, 3));
  CHECK(found.converged());
  CHECK(whole.relative_residual(b, found.x) <= 1e-10);
  CHECK(std::abs(std::accumulate(found.x.begin(), found.x.end(), 0.0)) < 1e-12);
}

TEST_CASE("a launch that fails on one rank, at any point, ends the solve on all") {
  const entries<double> whole = sparse::tridiagonal<double>(10, 4, -1);
  const residua::distributed_csr A(world(), rows_of(whole, world().share_of(10)), residua::host);
  int launches_left = 0;
  auto solver = compile(cg(A, jacobi_of(A, residua::host)), emulated_ranks::device{{}, 0, &launches_left});
  const auto one_step = [&] { return solve_with(solver, A, whole.times_ones(), {.max_iterations = 1}); };
  const solution<double> sound = one_step();
  for (int failing = all_gather(world(), -launches_left).back(); failing > 0; --failing) {
    launches_left = is_last(world()) ? failing : 0;
    CHECK_FAILS_ON_ALL(one_step(), "the GPU failed" + on_last_rank());
  }
  CHECK(one_step().x == sound.x);
}

}  // namespace over_ranks
