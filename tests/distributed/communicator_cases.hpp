// The ranks' shares, collectives and faults, and the symmetry check. None depends on the side.
#pragma once

#include <new>
#include <stdexcept>

#include "distributed/harness.hpp"

namespace over_ranks {

TEST_CASE("shares cover everything once, in rank order") {
  const communicator ranks = world();
  for (const std::size_t count : {0, 1, 4, 30, 31}) {
    for (const std::size_t granule : {1, 3}) {
      std::size_t next = 0;
      for (const index_range share : all_gather(ranks, ranks.share_of(count, granule))) {
        CHECK(share.first == next);
        CHECK((share.first % granule == 0 || share.first == count));
        CHECK(share.count < count / static_cast<std::size_t>(ranks.size()) + granule + 1);
        next = share.end();
      }
      CHECK(next == count);
    }
  }
}

TEST_CASE("scatter, gather and fetch move the right values") {
  const communicator ranks = world();
  const std::vector<double> all = sparse::random_values<double>(50, 1);
  const std::vector<double> on_first = ranks.rank() == 0 ? all : std::vector<double>{};
  const index_range own = uneven_share(ranks, all.size());
  const std::vector<double> part = scatter(ranks, on_first, own.count);
  CHECK(part == slice(all, own));
  CHECK(gather(ranks, part) == on_first);
  CHECK(fetch(ranks, part, {0, 7, 7, 49}) == std::vector{all[0], all[7], all[7], all[49]});
  CHECK_FAILS_ON_ALL(fetch(ranks, part, {is_last(ranks) ? 50U : 0U}), "below 50" + on_last_rank());
  CHECK_FAILS_ON_ALL(scatter(ranks, on_first, 51), "but there are 50");
}

TEST_CASE("an exception on one rank reaches all, wherever the others are") {
  const communicator ranks = world();
  const auto fail_on_last = [&](const auto& failure) {
    if (is_last(ranks)) throw failure;
  };
  CHECK_FAILS_ON_ALL(ranks.together([&] { fail_on_last(std::bad_alloc()); }),
                     "not enough memory" + on_last_rank());
  CHECK_FAILS_ON_ALL(ranks.together([&] { fail_on_last(7); }), "no std::exception");
  try {
    ranks.together([&] {
      fail_on_last(std::range_error("early"));
      // The others get this far, and meet the failure within another call, on another copy.
      static_cast<void>(residua::distributed_csr(MPI_COMM_WORLD, rows_of(grid<double>(2), ranks.share_of(4)),
                                                 residua::host));
    });
    FAIL_CHECK("nothing was thrown");
  } catch (const residua::rank_error& shared) {
    CHECK(shared.what() == "early" + on_last_rank());
    CHECK(shared.rank() == ranks.size() - 1);
    CHECK((shared.own_failure() != nullptr) == is_last(ranks));
  }
  CHECK(ranks.together([&] { return ranks.rank(); }) == ranks.rank());
  CHECK_THROWS_WITH(ranks.together([] { throw std::range_error("everywhere"); }), "everywhere");
  CHECK_THROWS_AS(communicator(MPI_COMM_NULL), residua::usage_error);
}

TEST_CASE("ranks that catch an error and fall back are not left waiting") {
  const communicator ranks = world();
  const auto fail_on = [&](int rank, const char* message) {
    if (ranks.rank() == rank) throw std::range_error(message);
  };
  const int last = ranks.size() - 1;
  const auto or_else = [&](const auto& attempt, const auto& fallback) {
    try {
      attempt();
    } catch (const residua::rank_error&) {
      fallback();
    }
  };
  const auto count_ranks = [&] { return std::ssize(all_gather(ranks, 1)); };
  const auto inner = [&] { ranks.together([&] { ranks.together([&] { fail_on(0, "inner"); }); }); };
  const auto after_outer_failure = [&](const auto& attempt, const auto& fallback) {
    CHECK_THROWS_WITH(ranks.together([&] {
      fail_on(last, "outer");
      or_else(attempt, fallback);
    }),
                      "outer" + on_last_rank());
    CHECK(count_ranks() == ranks.size());
  };
  after_outer_failure(count_ranks, count_ranks);
  after_outer_failure(inner, [] {});
  after_outer_failure([&] { return place_on_machine(ranks); }, [&] { fail_on(0, "later"); });

  std::ptrdiff_t counted = 0;
  ranks.together([&] { or_else(inner, [&] { counted = count_ranks(); }); });
  CHECK(counted == ranks.size());

  const auto last_passes_it_on = [&] {
    if (is_last(ranks)) throw;
    count_ranks();
  };
  CHECK_THROWS_WITH(ranks.together([&] { or_else(inner, last_passes_it_on); }),
                    last == 0 ? "inner" : "inner (on rank 0)");
}

TEST_CASE("a failure among some ranks reaches the others too") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world().rank() % 2, 0, &half);
  const communicator some(half);
  MPI_Comm_free(&half);
  const auto fail_on_first = [] {
    if (world().rank() == 0) throw std::range_error("in one half");
  };
  CHECK_FAILS_ON_ALL(world().together([&] { some.together(fail_on_first); }), "in one half");
}

TEST_CASE("all ranks of one machine have their own local rank") {
  const residua::local_place place = place_on_machine(world());
  CHECK((place.rank == world().rank() && place.size == world().size()));
  if (!residua::gpu_available()) CHECK_FAILS_ON_ALL(select_local_gpu(world()), "looking for a CUDA device");
}

TEST_CASE("a malformed matrix on one rank is refused on all") {
  const communicator ranks = world();
  entries<double> A = grid<double>(3);
  const index_range own = ranks.share_of(9);
  const auto build = [&](index_range rows) {
    return residua::distributed_csr(ranks, rows_of(A, rows), residua::host);
  };
  CHECK_FAILS_ON_ALL(build({own.first, own.count - (is_last(ranks) ? 1 : 0)}),
                     "8 rows in all, but there are 9 columns");
  A.rows[8][2].value = 0;
  CHECK_FAILS_ON_ALL(jacobi_of(build(own), residua::host),
                     "missing, zero or too small to invert" + on_last_rank());
  A.rows[8][0].column = 9;
  CHECK_FAILS_ON_ALL(build(own), "an entry in column 9, but the 9 columns count from 0" + on_last_rank());
}

TEST_CASE("the symmetry check finds what one process finds") {
  using T = residua::complex<double>;
  const auto check = [](const entries<T>& A, bool is_symmetric) {
    const residua::distributed_csr spread(world(), rows_of<std::int64_t>(A, world().share_of(A.rows.size())),
                                          residua::host);
    const auto found = find_asymmetry(spread);
    const auto wanted = find_asymmetry(A.csr());
    CHECK(found.has_value() != is_symmetric);
    if (!found || !wanted) return;
    CHECK((found->row == wanted->row && found->column == wanted->column));
    CHECK((found->value == wanted->value && found->mirror == wanted->mirror));
  };
  const entries<T> sound = sparse::with_hubs<T>(12);
  check(sound, true);
  for (std::size_t i = 0; i < 12; ++i) {
    CAPTURE(i);
    entries<T> A = sound;
    const std::size_t j = (i + 7) % 12;
    A.rows[i].push_back({j, T(0, 0.5)});
    check(A, false);
    A.rows[j].push_back({i, T(0, -0.25)});  // Repeats add up.
    A.rows[j].push_back({i, T(0, -0.25)});
    check(A, true);
    A.rows[i].push_back({(i + 6) % 12, 1e-6});  // Noise, beside the two diagonals.
    check(A, true);
  }
}

}  // namespace over_ranks
