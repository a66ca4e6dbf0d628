// What expressions, loops and logs mean, on every lowering.
#pragma once

#include <cmath>
#include <numeric>

#include "program/operators.cuh"

namespace programs {

ON_EVERY_LOWERING("expressions mean what they say", "") {
  using C = residua::complex<float>;
  constexpr input<"z", std::complex<float>> z;
  constexpr output<"y", C> y;
  constexpr local<"t", C> t;
  constexpr parameter<"a", C> a;
  constexpr scalar<"z.y", C> product;
  constexpr scalar<"flags", int> flags;
  const auto text = map(t = a * conj(z) + 2.0, t *= 2, t -= -z / 2,
                        y = select(element == 1, real(t), 0) + select(element != 1, t, 0),
                        product = dot(z, y), total = sum(squared(z) + abs(z)))
                        .then(total = sqrt(total + 4),
                              flags = (total > 5 && total >= 6) + 2 * (total < 6 || !(total <= 6)));
  const dual_vector<std::complex<float>> given{{3, 4}, {0, 1}};
  dual_vector<C> found(2);
  auto outcome = compile_for(where, text, z = given, y = found).launch(a = C(0, 1));
  CHECK(found.to_vector() == std::vector<C>{{13.5, 8}, {6, 0}});
  CHECK(outcome.get(product) == C(72.5, -36));
  CHECK(outcome.get(total) == 6);
  CHECK(outcome.get(flags) == 1);
}

inline void check_bounded_loop(const route& where) {
  constexpr std::size_t order = 2500;
  values ramp(order);
  std::iota(ramp.begin(), ramp.end(), 0);
  dual_vector<double> memory(ramp);
  auto run = compile_for(where, repeated_product(), A = shift{order}, x = memory);
  std::size_t shifted = 0;
  for (const std::uint32_t passes : {5U, 0U, 1U, 4U, where.capacity / 2 + 1}) {
    auto outcome = run.launch(limit = passes);
    shifted += passes;
    CHECK(outcome.get(count) == passes);
    CHECK(outcome.get(total) == (passes > 0 ? order * (order - 1) / 2 : 0));  // Each launch starts at 0.
    CHECK(!outcome.cut_short());
    CHECK(memory.to_vector().back() == shifted - 1);
  }
  const std::uint32_t too_many = where.capacity + 3;
  auto outcome = run.launch(limit = too_many);
  CHECK(outcome.cut_short() == (where.form == lowering::gated));
  CHECK(outcome.get(count) == std::min(too_many, run.capacity()));
}

ON_EVERY_LOWERING("a loop whose test never clears ends at its bound", "") {
  where.capacity = 6;
  check_bounded_loop(where);
}

ON_EVERY_LOWERING("a loop of hundreds of passes ends at its bound", "[slow]") { check_bounded_loop(where); }

ON_EVERY_LOWERING("loops nest, follow each other and branch", "[slow]") {
  constexpr scalar<"inner", std::uint32_t> inner;
  constexpr log_vector<"log", double> log;
  const auto text = [&](bool doubling) {
    return sequence(
        loop(count, 3, true,
             loop(inner, 40 * count, true, map(x += 1)),  // Longer than the gated lowering's copies.
             when(count == 1, map(x += 1000)),
             only_if(doubling, map(x *= 2)).otherwise(map(total = sum(x)).then(log.set(count, total)))),
        loop(inner, 100, total < 5000, step(total += 1000)));
  };
  dual_vector<double> memory(2, 0.0);
  dual_vector<double> entries(2, -1.0);
  auto outcome = compile_for(where, text(false), x = memory, log = entries).launch();
  CHECK(memory.to_vector() == values{1120, 1120});
  CHECK(entries.to_vector() == values{0, 2080});  // The third does not fit.
  CHECK(outcome.get(inner) == 3);
  CHECK(!outcome.cut_short());
  memory = dual_vector<double>(2, 0.0);
  CHECK(compile_for(where, text(true), x = memory).launch().get(inner) == 5);
  CHECK(memory.to_vector() == values{4320, 4320});
}

ON_EVERY_LOWERING("a loop that holds only a branch may end after any pass", "") {
  where.capacity = 8;
  dual_vector<double> memory{-1.5, 0.75};
  auto run = compile_for(
      where, loop(count, SIZE_MAX, count < limit, when(count != 1, map(x = select(x < 0, 0, x) + 1))),
      x = memory);
  CHECK(run.launch(limit = 1).get(count) == 1);
  CHECK(memory.to_vector() == values{1, 1.75});
  CHECK(run.launch(limit = 6).get(count) == 6);
  CHECK(memory.to_vector() == values{6, 6.75});
}

TEST_CASE("an enqueued operator that takes a gate does no work once it closes", "[while]") {
  REQUIRE_GPU();
  const route where{GENERATE(lowering::graph_loop, lowering::gated)};
  dual_vector<unsigned> calls{0};
  dual_vector<double> memory{1, 2, 3, 4};
  {
    const auto counter = calls.modify(where.stream);
    residua::compile(repeated_product(), where.device(), A = gated_shift{{4}, counter.span().data()})
        .launch(x = memory, limit = 3);
  }
  CHECK(memory.to_vector() == values{4, 1, 2, 3});
  CHECK(calls.to_vector()[0] == 3);
}

}  // namespace programs
