// Solves a sparse Hermitian definite or semidefinite system A x = b from a Matrix Market file. See
// docs/tools.md.
#include <cstddef>
#include <vector>

#include <residua/io.hpp>

#include "solve_sparse/inspection.hpp"
#include "solve_sparse/options.hpp"
#include "solve_sparse/outputs.hpp"
#include "solve_sparse/problem.hpp"
#include "solve_sparse/reading.hpp"
#include "solve_sparse/report.hpp"
#include "solve_sparse/residual.hpp"
#include "solve_sparse/rounding.hpp"
#include "solve_sparse/solve.hpp"
#include "solve_sparse/verdict.hpp"
#include "support/exit_status.hpp"
#include "support/progress.hpp"

namespace solve_sparse {
namespace {

template <class Wide>
problem<Wide> read_problem(residua::io::matrix_market_reader& A_file, side_files& others,
                           const options& chosen) {
  const support::progress shown("Reading the matrix");
  problem<Wide> system{chosen.A_path, A_file.read_matrix<Wide>(A_limits)};
  others.read_into(system);
  return system;
}

// The results are true of `system`, even where T holds only a rounded copy of it.
template <class T, class Wide>
solution<Wide> solve_as(const problem<Wide>& system, const options& chosen, residua::backend backend) {
  using real = residua::real_t<T>;
  if (!chosen.skip_symmetry_check) require_symmetric(system);
  if (chosen.in_float()) require_float_range(system);
  require_usable_diagonal<real>(system, chosen);

  const bool rounds = chosen.in_float() && changes_in_float(system);
  solution<Wide> solved = solve<T>(system, chosen, backend, stop_rule_for<real>(chosen, rounds));
  const projector range(system);
  hold_to_files(solved, chosen, rounds,
                [&](std::size_t j) { return measure_residual(system, system.b[j], solved.x[j], range); });
  return solved;
}

template <class T, class Wide>
int solve_and_report(const problem<Wide>& system, const options& chosen, residua::backend backend,
                     outputs& files) {
  solution<Wide> solved = solve_as<T>(system, chosen, backend);
  keep_guess_where_non_finite(solved, system.guess);
  files.write(system.b_shape, std::vector<T>(solved.x.values.begin(), solved.x.values.end()), solved, chosen);

  description about{system.A.rows(), system.A.values().size(), residua::complex_number<Wide>, system.b.name,
                    system.b_shape};
  if (totals(solved).status >= residua::solve_status::non_finite)
    about.non_finite = find_value(system, is_not_finite);
  return report_run(files.report(), about, chosen, solved);
}

int run(const options& chosen) {
  require_consistent(chosen);
  outputs files(chosen);
  const residua::backend backend = backend_of(chosen);

  residua::io::matrix_market_reader A_file(chosen.A_path);
  const residua::io::matrix_market_header header = A_file.header();
  require_square(chosen.A_path, header);
  side_files others(chosen, header.rows);

  const bool is_complex = header.field == residua::io::matrix_market_field::complex || others.is_complex();
  return run_in_types(is_complex, chosen, [&]<class T, class Wide>(T, Wide) {
    return solve_and_report<T>(read_problem<Wide>(A_file, others, chosen), chosen, backend, files);
  });
}

}  // namespace
}  // namespace solve_sparse

int main(int argc, char** argv) {
  return support::run_tool<solve_sparse::options>(
      argc, argv, "solve_sparse",
      "Solves a sparse symmetric or Hermitian (semi)definite system A x = b by CG.",
      solve_sparse::add_options, solve_sparse::run);
}
