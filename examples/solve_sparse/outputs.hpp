// The files that a run writes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "solve_sparse/history_plot.hpp"
#include "solve_sparse/options.hpp"
#include "solve_sparse/outcome.hpp"
#include "support/output_set.hpp"
#include "support/report.hpp"
#include "support/vector_output.hpp"

namespace solve_sparse {

// For the summary.
inline std::string describe_output(const std::string& path, const std::vector<std::size_t>& shape,
                                   std::size_t count) {
  const std::string extension = support::extension_of(path);
  if (count == 1 || extension.empty() || extension == ".npy") return support::describe_vectors(path, shape);
  return path + ", " + std::to_string(count) + " columns";
}

// They are checked when this is built, before the work. x may replace the guess, and no other input.
class outputs {
 public:
  explicit outputs(const options& chosen)
      : all_({chosen.A_path, chosen.b_path, chosen.near_null_path, chosen.null_path()}, chosen.common.json),
        x_(all_.add("-o", chosen.x_path)),
        history_(all_.add("--history", chosen.history_path)) {
    if (support::same_file(chosen.guess_path, chosen.history_path))
      throw std::runtime_error("the output " + chosen.history_path + " would replace the input " +
                               chosen.guess_path);
  }

  // Writes x, a column after another, and the plot. Both appear, or neither.
  template <class T>
  void write(const std::vector<std::size_t>& shape, const std::vector<T>& x, const outcome& ended,
             const options& chosen) {
    const std::size_t count = ended.columns.size();
    const std::size_t rows = x.size() / count;
    const std::string extension = support::extension_of(chosen.x_path);
    if (extension == ".mtx") {
      residua::io::write_matrix_market_vector(*x_, x, count);
    } else if (extension == ".csv" || extension == ".txt") {
      residua::io::write_text_table(*x_, residua::io::fortran_to_c_order(x, {rows, count}), count,
                                    extension == ".csv" ? ',' : ' ');
    } else {
      residua::io::write_npy(*x_, shape, residua::io::fortran_to_c_order(x, {rows, count}));
    }
    if (history_ != nullptr) history_->write(plot_of(ended, chosen));
    all_.commit();
  }

  [[nodiscard]] std::ostream& report() const { return all_.report(); }

 private:
  static std::string plot_of(const outcome& ended, const options& chosen) {
    std::string title = std::filesystem::path(chosen.A_path).filename().string();
    if (ended.columns.size() > 1) title += ", column " + std::to_string(ended.hardest() + 1);
    return plot_history(ended.columns[ended.hardest()],
                        chosen.common.tolerance.value_or(support::default_tolerance(chosen.in_float())),
                        title + ", preconditioner " + chosen.preconditioner);
  }

  support::output_set all_;
  residua::io::output_file* x_;
  residua::io::output_file* history_;  // Null for no plot.
};

}  // namespace solve_sparse
