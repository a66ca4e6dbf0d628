// Random sequences of operations on dual vectors, against a plain model of their values, states and counters.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <numeric>
#include <random>
#include <utility>

#include "vector/machine/machine.hpp"

using machine::floats;
using residua::coherence;
using residua::host;

namespace {

struct model {
  floats elements;
  bool on_host = false;
  bool on_device = false;
  std::size_t uploads = 0;
  std::size_t downloads = 0;

  [[nodiscard]] bool readable() const { return on_host || on_device; }

  [[nodiscard]] coherence state() const {
    if (on_host) return on_device ? coherence::both : coherence::host;
    return on_device ? coherence::device : coherence::empty;
  }

  void read(bool device) {
    if (!std::exchange(device ? on_device : on_host, true)) ++(device ? uploads : downloads);
  }

  void write(bool device) {
    on_device = device;
    on_host = !device;
  }
};

struct subject {  // NOLINT(bugprone-exception-escape): assigning a dual vector may be refused.
  machine::vector actual;
  model expected;
};

class random_walk {
 public:
  explicit random_walk(unsigned seed) : random_(seed) {
    for (subject& each : subjects_) renew(each);
  }

  void step() {
    using operation = void (random_walk::*)(subject&);
    static constexpr std::array<operation, 12> operations{
        &random_walk::overwrite,      &random_walk::overwrite,      &random_walk::modify,
        &random_walk::modify,         &random_walk::read_on_host,   &random_walk::read_on_device,
        &random_walk::read_on_device, &random_walk::read_on_device, &random_walk::prefetch,
        &random_walk::resize,         &random_walk::exchange,       &random_walk::through_stream};
    subject& x = subjects_[below(subjects_.size())];
    (this->*operations[below(operations.size())])(x);
    REQUIRE(x.actual.size() == x.expected.elements.size());
    REQUIRE(x.actual.state() == x.expected.state());
    REQUIRE(x.actual.transfers().uploads == x.expected.uploads);
    REQUIRE(x.actual.transfers().downloads == x.expected.downloads);
  }

  /// Device reads are checked last, so that waiting for them cannot put the streams in order.
  void check_observations() const {
    machine::synchronize();
    for (const auto& [seen, expected] : observations_) REQUIRE(seen() == expected);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool coin() { return below(2) == 0; }
  float some_value() { return static_cast<float>(below(1000)); }

  cuda::stream_ref some_stream() {
    const machine::stream& stream = streams_[below(coin() ? 2 : streams_.size())];
    if (below(4) == 0) machine::stall(stream, 200);
    return stream;
  }

  void renew(subject& x) {
    const std::size_t size = 1 + below(40);
    x = {machine::vector(size, {.pinned = coin(), .checked = below(4) == 0}), {floats(size)}};
  }

  static bool refused_as_unwritten(const subject& x) {
    if (!x.expected.readable()) REQUIRE_THROWS_AS(x.actual.read(host), residua::usage_error);
    return !x.expected.readable();
  }

  void overwrite(subject& x) {
    const float first = some_value();
    const bool device = coin();
    if (device) {
      const auto stream = some_stream();
      machine::count_from(first, x.actual.overwrite(stream).span(), stream);
    } else {
      const auto guard = x.actual.overwrite(host);
      std::iota(guard.begin(), guard.end(), first);
    }
    std::iota(x.expected.elements.begin(), x.expected.elements.end(), first);
    x.expected.write(device);
  }

  void modify(subject& x) {
    if (refused_as_unwritten(x)) return;
    const float amount = some_value();
    const std::size_t offset = below(x.actual.size());
    const std::size_t count = below(x.actual.size() - offset + 1);
    const bool device = below(4) > 0;
    if (device) {
      const auto stream = some_stream();
      machine::add(amount, x.actual.modify(stream).slice(offset, count), stream);
    } else {
      const auto guard = x.actual.modify(host);
      for (float& element : guard.slice(offset, count)) element += amount;
    }
    for (std::size_t i = offset; i < offset + count; ++i) x.expected.elements[i] += amount;
    x.expected.read(device);
    x.expected.write(device);
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): `step` needs a member.
  void read_on_host(subject& x) {
    if (refused_as_unwritten(x)) return;
    REQUIRE(x.actual.to_vector() == x.expected.elements);
    x.expected.read(false);
  }

  void read_on_device(subject& x) {
    if (refused_as_unwritten(x)) return;
    const auto stream = some_stream();
    const auto guard = x.actual.read(stream);
    observations_.emplace_back(machine::observe(guard.span(), stream), x.expected.elements);
    x.expected.read(true);
    if (below(8) == 0) REQUIRE_THROWS_AS(x.actual.overwrite(host), residua::usage_error);
  }

  void prefetch(subject& x) {
    if (refused_as_unwritten(x)) return;
    const bool device = coin();
    device ? x.actual.prefetch(some_stream()) : x.actual.prefetch(host);
    x.expected.read(device);
  }

  void resize(subject& x) {
    const std::size_t size = 1 + below(40);
    x.actual.resize(size);
    x.expected.elements.resize(size);
  }

  void exchange(subject& x) {
    subject& other = subjects_[below(subjects_.size())];
    switch (below(4)) {
      case 0:
        x.actual = coin() ? machine::vector(other.actual) : machine::vector(other.actual, some_stream());
        x.expected = model{other.expected.elements, other.expected.on_host, other.expected.on_device};
        break;
      case 1:
        swap(x.actual, other.actual);
        std::swap(x.expected, other.expected);
        break;
      case 2:
        x = std::move(other);
        [[fallthrough]];
      default:
        renew(other);
    }
  }

  void through_stream(subject& x) {
    if (x.expected.readable() && coin()) {
      REQUIRE(x.actual.to_vector(some_stream()) == x.expected.elements);
      if (!x.expected.on_host) ++x.expected.downloads;
      return;
    }
    std::iota(x.expected.elements.begin(), x.expected.elements.end(), some_value());
    x.actual.assign(floats(x.expected.elements), some_stream());
    x.expected.write(false);
    x.expected.read(true);
  }

  std::mt19937 random_;
  std::array<machine::stream, 12> streams_;
  std::array<subject, 3> subjects_;
  std::vector<std::pair<std::function<floats()>, floats>> observations_;
};

void check_walk(unsigned seed) {
  CAPTURE(seed);
  const machine::device device;
  random_walk walk(seed);
  for (int step = 0; step < 400; ++step) walk.step();
  walk.check_observations();
}

}  // namespace

TEST_CASE("Random operations across streams agree with a plain model", "[stream_order]") { check_walk(0); }

TEST_CASE("Random operations agree with the model from many seeds", "[stream_order][slow]") {
  check_walk(GENERATE(range(1U, 24U)));
}
