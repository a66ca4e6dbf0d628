#include <array>
#include <catch2/catch_template_test_macros.hpp>
#include <complex>
#include <optional>
#include <vector>

#include <residua/algebra.cuh>

#include "algebra/algebra_cases.hpp"
#include "support/counting_resource.hpp"
#include "support/stall.cuh"
#include "vector/machine/machine.hpp"

using machine::floats;
using residua::coherence;
using residua::host;
using vector = residua::dual_vector<float>;

TEMPLATE_TEST_CASE("The device algebra agrees with long double", "", float, double, std::complex<float>,
                   residua::complex<double>) {
  const machine::device device;
  const machine::stream stream;
  residua::device_algebra ops(stream);
  algebra_cases::check_type<TestType>(ops);
}

TEST_CASE("The device algebra takes any slice, and refuses bad operands") {
  const machine::device device;
  const machine::stream stream;
  residua::device_algebra ops(stream);
  algebra_cases::check_slices(ops, cuda::stream_ref(stream));
  algebra_cases::check_refusals(ops);
  algebra_cases::check_conjugated_side(ops);
  CHECK_REFUSED(ops.sum(floats{1, 2, 3}), "sum: a span points to host memory");
}

TEST_CASE("fill and copy take elements that are not numbers") {
  const machine::device device;
  residua::device_algebra ops(cudaStreamPerThread);
  algebra_cases::check_other_elements(ops);
}

TEST_CASE("A sum with more tiles than blocks counts every element", "[slow]") {
  const machine::device device;
  const machine::stream stream;
  residua::device_algebra ops(stream);
  residua::dual_vector<double> x((std::size_t{1} << 24) + 5);
  ops.fill(x, 1);
  CHECK(ops.sum(x) == static_cast<double>(x.size()));
  CHECK(x.footprint().host_bytes == 0);
}

TEST_CASE("An operation runs on the device if any operand is current there") {
  const machine::device device;
  const machine::stream stream;
  residua::algebra ops;
  const vector x{1, 2, 3};
  vector z{0, 0, 0};
  ops.axpy(1, x, z);
  CHECK(z.state() == coherence::host);
  CHECK(z.footprint().device_bytes == 0);

  SECTION("An input") { x.prefetch(stream); }
  SECTION("The output") { z.prefetch(stream); }
  ops.axpy(1, x, z);
  CHECK(x.state() == coherence::both);
  CHECK(z.state() == coherence::device);

  vector result(3);
  ops.multiply(x, z, result);
  CHECK(result.footprint().host_bytes == 0);
  CHECK(x.transfers().downloads + z.transfers().downloads + result.transfers().uploads == 0);
  CHECK(result.to_vector() == floats{2, 8, 18});
}

TEST_CASE("The algebra can be captured, and a replay reads its factors anew") {
  const machine::device device;
  const machine::stream stream, recording;
  residua::algebra ops(stream);
  vector x = machine::counted_on_device(2, stream);
  vector factor = machine::counted_on_device(1, stream);
  vector on_host{1, 2};

  const auto launch = machine::capture(recording, [&] {
    ops.use_stream(recording);
    CHECK_REFUSED(ops.norm(x), "norm: a capture cannot return a result");
    CHECK_REFUSED(ops.scale(2, on_host), "a capture cannot allocate or upload");
    CHECK_REFUSED(residua::algebra(recording), "construct the algebra before");
    ops.norm(x, factor);
    ops.sum(x, factor);
    ops.axpy(factor, x, x);
    ops.dot(x, x, factor);
    ops.scale(0.5, x);
  });
  CHECK_REFUSED(x.to_vector(stream), "not known to carry its replays");
  x.replay_on(stream);
  factor.replay_on(stream);
  launch(stream);
  CHECK_REFUSED(ops.sum(x), "not known to carry its replays");
  ops.use_stream(stream);
  CHECK(ops.sum(x) == 6);
  CHECK(x.to_vector(stream) == floats{2, 4});
  launch(stream);
  CHECK(x.to_vector(stream) == floats{7, 14});
  CHECK(factor.to_vector(stream) == floats{980});
}

TEST_CASE("In a capture the algebra refuses host memory, and tells a vector of the graph") {
  const machine::device device;
  const machine::stream stream;
  residua::device_algebra ops(stream);
  vector x{1, 2};
  auto guard = x.modify(stream);
  const auto elements = guard.span();
  ops.scale(2, elements);
  const auto launch = machine::capture(stream, [&] {
    CHECK_REFUSED(ops.copy(floats{3, 4}, elements), "copy: a span points to host memory");
    ops.scale(2, elements);
  });
  guard.release();
  for (const float first : {4.0F, 8.0F}) {
    launch(stream);
    CHECK(x.to_vector() == floats{first, 2 * first});
  }
}

TEST_CASE("An algebra that names no stream is ordered with every other") {
  const machine::device device;
  const machine::stream side;
  residua::algebra ops;
  vector x{1, 2};
  for (const floats& expected : {floats{22, 24}, floats{64, 68}}) {
    machine::stall(side, 2000);
    machine::add(10, x.modify(side).span(), side);
    if (expected[0] > 22) machine::stall(cudaStream_t{}, 4000);
    ops.scale(2, x);
    CHECK(machine::seen_on_device(x, side) == expected);
  }
}

namespace {

template <class Span>
__global__ void double_each(Span x) {
  Span copy = x;
  x = copy;
  copy = x.subspan(threadIdx.x);
  copy[0] *= 2;
}

}  // namespace

TEST_CASE("A kernel takes a tracked span as it is, and so does the algebra") {
  const machine::device device;
  const machine::stream stream;
  residua::device_algebra ops(stream);
  vector x{1, 2};
  double_each<<<1, 2, 0, stream.get()>>>(x.modify(stream).span());
  CHECK(x.to_vector() == floats{2, 4});
  CHECK(x.state() == coherence::both);
  auto p = x.modify(stream).span();
  double_each<<<1, 2, 0, stream.get()>>>(p);
  CHECK(x.to_vector() == floats{4, 8});
  ops.scale(2, p);
  CHECK(x.to_vector() == floats{8, 16});
}

TEST_CASE("An algebra takes its memory from a resource, and without a stream is safe whichever is busy") {
  const machine::device device;
  const machine::stream stream;
  counting_resource pool(residua::backend::gpu);
  {
    residua::device_algebra ops(residua::on_device{.memory = &pool});
    CHECK(pool.bytes >= std::size_t{1} << 20);
    vector x{1, 2, 3};
    const auto held = x.modify(stream);
    stall_stream(stream);
    double_each<<<1, 3, 0, stream.get()>>>(held.span());
    CHECK(ops.sum(held.span()) == 12);
  }
  CHECK(pool.bytes == 0);
}

TEST_CASE("A span of another device is refused") {
  const machine::device device;
  if (machine::device_count() < 2) SKIP("needs two CUDA devices");
  vector x{1, 2, 3};
  machine::memory::select_device(1);
  const auto elsewhere = x.read(cuda::stream_ref{}).span();
  machine::memory::select_device(0);
  residua::device_algebra ops(cuda::stream_ref{});
  CHECK_REFUSED(ops.sum(elsewhere), "the memory of device 1");
}

TEST_CASE("An algebra is refused after a device reset, and can still be destroyed", "[slow]") {
  const machine::device device;
  std::optional<residua::algebra> ops(std::in_place, cuda::stream_ref{});
  CHECK(ops->sum(machine::counted_on_device(3, cuda::stream_ref{})) == 6);
  machine::reset();
  CHECK_REFUSED(ops->sum(machine::counted_on_device(3, cuda::stream_ref{})), "its device has been reset");
  ops.emplace(cuda::stream_ref{});
  CHECK(ops->sum(machine::counted_on_device(4, cuda::stream_ref{})) == 10);
}

namespace {

/// Conjugate gradients on (diag(d) + u u^T) x = b, with every scalar left where it was computed.
class hand_written_cg {
 public:
  static constexpr std::size_t size = 1000;

  vector d = samples::random_vector<float>(size, 1);
  vector u = samples::random_vector<float>(size, 2);
  vector b = samples::random_vector<float>(size, 3);
  vector x = samples::random_vector<float>(size, 4);

  hand_written_cg() {
    for (float& element : d.modify(host)) element += 2;
    for (float& element : u.modify(host)) element /= 16;
  }

  void start(residua::algebra& ops) {
    apply(ops, x, q_);
    ops.copy(b, r_);
    ops.axpy(-1, q_, r_);
    ops.copy(r_, p_);
    ops.dot(r_, r_, rho_);
  }

  void iterate(residua::algebra& ops) {
    apply(ops, p_, q_);
    ops.dot(p_, q_, step_);
    ops.divide(rho_, step_, step_);
    ops.axpy(step_, p_, x);
    ops.scale(-1, step_);
    ops.axpy(step_, q_, r_);
    ops.copy(rho_, step_);
    ops.dot(r_, r_, rho_);
    ops.divide(rho_, step_, step_);
    ops.scale(step_, p_);
    ops.axpy(1, r_, p_);
  }

  [[nodiscard]] std::size_t transfers() const {
    std::size_t total = 0;
    for (const vector* each : {&d, &u, &b, &x, &r_, &p_, &q_, &rho_, &step_, &overlap_})
      total += each->transfers().uploads + each->transfers().downloads;
    return total;
  }

  /// By the Sherman-Morrison formula.
  [[nodiscard]] samples::exact_vector solution() const {
    const auto ds = samples::values_of(d), us = samples::values_of(u);
    auto y = samples::values_of(b);
    auto z = us;
    for (std::size_t i = 0; i < size; ++i) {
      y[i] /= ds[i];
      z[i] /= ds[i];
    }
    const samples::exact weight = samples::inner(us, y) / (1.0L + samples::inner(us, z));
    for (std::size_t i = 0; i < size; ++i) y[i] -= weight * z[i];
    return y;
  }

 private:
  void apply(residua::algebra& ops, const vector& in, vector& out) {
    ops.multiply(d, in, out);
    ops.dot(u, in, overlap_);
    ops.axpy(overlap_, u, out);
  }

  vector r_ = vector(size), p_ = vector(size), q_ = vector(size);
  vector rho_ = vector(1), step_ = vector(1), overlap_ = vector(1);
};

constexpr int cg_iterations = 20;
constexpr long double cg_tolerance = 16 * samples::epsilon<float>;

}  // namespace

TEST_CASE("A CG loop over dual vectors that are on the host stays there") {
  hand_written_cg cg;
  residua::algebra ops;
  cg.start(ops);
  for (int iteration = 0; iteration < cg_iterations; ++iteration) cg.iterate(ops);
  CHECK(cg.transfers() == 0);
  CHECK(cg.x.state() == coherence::host);
  CHECK(samples::worst_error(samples::values_of(cg.x), cg.solution()) <= cg_tolerance);
}

TEST_CASE("A CG loop gives one answer wherever its inputs start, with no transfer inside it", "[slow]") {
  const machine::device device;
  const machine::stream stream, other;
  const auto place = [&](vector& input, coherence state) {
    if (state == coherence::both) input.prefetch(other);
    if (state == coherence::device) input.modify(other).release();
  };
  residua::algebra ops(stream);
  std::optional<floats> first_answer;

  constexpr std::array states{coherence::host, coherence::device, coherence::both};
  for (std::size_t start = 0; start < 27; ++start) {
    CAPTURE(start);
    hand_written_cg cg;
    place(cg.d, states[start % 3]);
    place(cg.u, states[start / 3 % 3]);
    place(cg.b, states[start / 9]);
    place(cg.x, states[1 + start % 2]);
    cg.start(ops);
    const std::size_t before = cg.transfers();
    for (int iteration = 0; iteration < cg_iterations; ++iteration) cg.iterate(ops);
    CHECK(cg.transfers() == before);
    CHECK(cg.x.state() == coherence::device);
    CHECK(samples::worst_error(samples::values_of(cg.x), cg.solution()) <= cg_tolerance);
    if (!first_answer) first_answer = cg.x.to_vector();
    CHECK(cg.x.to_vector() == *first_answer);
  }
}
