// solve_sparse with the rows of A spread over MPI's ranks. See docs/distributed.md.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <residua/distributed.hpp>
#include <residua/io.hpp>

#include "solve_sparse/inspection.hpp"
#include "solve_sparse/outputs.hpp"
#include "solve_sparse/reading.hpp"
#include "solve_sparse/report.hpp"
#include "solve_sparse/rounding.hpp"
#include "solve_sparse/verdict.hpp"
#include "solve_sparse_mpi/options.hpp"
#include "solve_sparse_mpi/part.hpp"
#include "support/mpi/rank_solve.hpp"
#include "support/mpi/shared_inputs.hpp"
#include "support/mpi/tool.hpp"
#include "support/timing.hpp"

namespace solve_sparse {
namespace {

// What rank 0 alone has open.
struct first_rank {
  explicit first_rank(const options& chosen) : files(chosen) {}

  outputs files;
  std::optional<side_files> vectors;
};

// A near-null vector may be zero on a whole block, as one of several bodies or fields is, and multigrid would
// refuse it there. The constant takes its place.
template <class Wide>
void fill_zero_parts(columns<Wide>& near_null) {
  for (std::size_t j = 0; j < near_null.count; ++j) {
    const std::size_t rows = near_null[j].size();
    if (is_zero(near_null[j])) std::fill_n(near_null.values.data() + j * rows, rows, Wide(1));
  }
}

// Rank 0 reads the vectors, and inspects them while they are whole. Its description is the one that counts.
template <class Wide>
description deal_out_vectors(part<Wide>& own, std::optional<first_rank>& first, const options& chosen) {
  problem<Wide>& system = own.system;
  const std::size_t rows = system.A.rows();
  problem<Wide> whole{chosen.A_path, {0, 0, {0}, {}, {}}};
  if (first && first->vectors) first->vectors->read_into(whole);
  if (chosen.b_path.empty()) {
    whole.b_shape = {own.order};
    whole.b.values = gather(own.ranks, system.times_ones());
    warn_if_zero(whole.b.values);
  }

  description about{own.order, sum_over(own.ranks, system.A.values().size()), residua::complex_number<Wide>,
                    whole.b.name, whole.b_shape};
  const std::string in_A = first_text(own.ranks, find_value(system, is_not_finite).value_or(""));
  about.non_finite = in_A.empty() ? find_value(whole, is_not_finite) : in_A;
  if (chosen.in_float()) {
    own.ranks.together([&] { require_float_range(system); });
    require_float_range(whole);
  }
  system.b = deal_out(own.ranks, whole.b, rows);
  system.guess = deal_out(own.ranks, whole.guess, rows);
  system.near_null = deal_out(own.ranks, whole.near_null, rows);
  fill_zero_parts(system.near_null);
  system.null_vectors = deal_out(own.ranks, whole.null_vectors, rows);
  system.constants_are_null = chosen.constants_are_null();
  return about;
}

template <class Wide>
void require_symmetric(const part<Wide>& own) {
  const auto found = own.with_rows(own.system.A.values(), [&](const residua::csr_view<Wide>& rows) {
    return find_asymmetry(residua::distributed_csr(own.ranks, rows, residua::host));
  });
  if (found) refuse_asymmetry(own.system.A_path, *found);
}

template <class T, class Wide>
solution<Wide> solve(const part<Wide>& own, const options& chosen, residua::backend backend,
                     const residua::stop_rule<residua::real_t<T>>& stop) {
  const problem<Wide>& system = own.system;
  const auto rounded = [](const columns<Wide>& given) {
    return std::vector<T>(given.values.begin(), given.values.end());
  };
  const std::uint32_t limit = chosen.common.max_iterations.value_or(stop.automatic_limit_for(own.order));
  const residua::dual_vector<T> values(system.A.values().read(residua::host));
  const support::rank_answer<T> answer = own.with_rows(values, [&](const residua::csr_view<T>& rows) {
    return support::solve_over_ranks<T>(
        own.ranks, backend,
        {.rows = rows,
         .preconditioner = support::sparse_preconditioner_named(chosen.preconditioner),
         .block_size = chosen.block_size.value_or(1),
         .near_null = rounded(system.near_null),
         .null_options = chosen.has_null_space() ? std::optional(chosen.null_options()) : std::nullopt,
         .constants_are_null = system.constants_are_null,
         .null_vectors = rounded(system.null_vectors),
         .columns = system.b.count,
         .b = rounded(system.b),
         .has_guess = system.guess.count > 0,
         .guess = rounded(system.guess),
         .stop = stop,
         .history = history_length(chosen, limit, system.b.count),
         .runs = chosen.common.repeat});
  });

  outcome ended{.columns = {},
                .backend = backend,
                .lowering = residua::lowering::host,
                .explanation = answer.explanation,
                .warning = first_text(own.ranks, answer.warning),
                .setup_us = chosen.uses(sparse_preconditioner::none) ? 0 : support::median(answer.setup_us),
                .solve_us = support::median(answer.solve_us),
                .over_ranks = own.ranks.size() > 1};
  for (std::size_t j = 0; j < answer.results.size(); ++j) {
    ended.columns.push_back(column_outcome::of(answer.results[j]));
    ended.columns.back().history = answer.histories[j];
  }
  return {ended, {"x", system.b.count, {answer.x.begin(), answer.x.end()}}};
}

template <class T, class Wide>
int solve_and_report(const part<Wide>& own, const description& about, const options& chosen,
                     residua::backend backend, std::optional<first_rank>& first) {
  using real = residua::real_t<T>;
  const problem<Wide>& system = own.system;
  if (!chosen.skip_symmetry_check) require_symmetric(own);
  require_usable_diagonal<real>(system, chosen);

  const bool rounds = chosen.in_float() && on_any(own.ranks, changes_in_float(system));
  solution<Wide> solved = solve<T>(own, chosen, backend, stop_rule_for<real>(chosen, rounds));
  const projector range(system);
  hold_to_files(solved, chosen, rounds,
                [&](std::size_t j) { return own.measure(system.b[j], solved.x[j], range); });
  keep_guess_where_non_finite(solved, system.guess);

  const std::vector<T> x = collect<T>(own.ranks, solved.x);  // The last step that needs the other ranks.
  if (!first) return support::exit_solved;
  first->files.write(about.b_shape, x, solved, chosen);
  if (!chosen.common.json) support::print_row(first->files.report(), "ranks", own.ranks.size());
  return report_run(first->files.report(), about, chosen, solved);
}

int run(const residua::communicator& ranks, const options& chosen) {
  require_suited_to_ranks(chosen);
  require_consistent(chosen);
  std::optional<first_rank> first;
  if (ranks.rank() == 0) first.emplace(chosen);
  const residua::backend backend = support::agree_on_backend(ranks, [&] { return backend_of(chosen); });

  support::require_file_for_all(ranks, chosen.A_path);
  residua::io::matrix_market_reader A_file(chosen.A_path);
  const residua::io::matrix_market_header header = A_file.header();
  require_square(chosen.A_path, header);
  support::require_same_file(ranks, chosen.A_path);
  const bool vectors_are_complex = first && first->vectors.emplace(chosen, header.rows).is_complex();

  const bool is_complex =
      on_any(ranks, vectors_are_complex) || header.field == residua::io::matrix_market_field::complex;
  return run_in_types(is_complex, chosen, [&]<class T, class Wide>(T, Wide) {
    part<Wide> own = ranks.together([&] { return read_part<Wide>(ranks, A_file, chosen); });
    const description about = deal_out_vectors(own, first, chosen);
    return solve_and_report<T>(own, about, chosen, backend, first);
  });
}

}  // namespace
}  // namespace solve_sparse

int main(int argc, char** argv) {
  return support::run_tool_on_ranks<solve_sparse::options, solve_sparse::run>(
      argc, argv, "solve_sparse_mpi",
      "Solves a sparse symmetric or Hermitian (semi)definite system A x = b by CG, over the ranks of mpirun.",
      solve_sparse::add_options_for_ranks);
}
