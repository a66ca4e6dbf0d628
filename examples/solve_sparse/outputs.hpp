// The files that a run writes, and the stream that is left for its report.
#pragma once

#include <cstddef>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include <residua/io/npy_writer.hpp>
#include <residua/io/output_file.hpp>

#include "solve_sparse/options.hpp"
#include "support/paths.hpp"

namespace solve_sparse {

class outputs {
 public:
  // Refuses, before any work, a path that cannot be written or that collides with another.
  explicit outputs(const options& chosen) : report_(&checked_report_stream(chosen)), x_(chosen.x_path) {
    if (!chosen.history_path.empty()) plot_.emplace(chosen.history_path);
  }

  [[nodiscard]] std::ostream& report() const { return *report_; }

  // The plot is on the disk before x replaces anything, so a full disk leaves both earlier files.
  template <class T>
  void write(const std::vector<std::size_t>& shape, const std::vector<T>& x, const std::string& plot) {
    if (plot_) {
      plot_->write(plot);
      plot_->flush();
    }
    residua::io::write_npy(x_, shape, x);
    if (plot_) plot_->commit();
  }

 private:
  static std::ostream& checked_report_stream(const options& chosen) {
    for (const std::string& input : {chosen.A_path, chosen.b_path}) {
      support::refuse_overwriting(input, chosen.x_path);
      support::refuse_overwriting(input, chosen.history_path);
    }
    std::ostream& beside_x = support::report_stream(chosen.x_path, chosen.common.json);
    if (chosen.history_path.empty()) return beside_x;
    support::refuse_sharing(chosen.x_path, chosen.history_path);
    std::ostream& beside_plot = support::report_stream(chosen.history_path, chosen.common.json, "--history");
    return &beside_x == &std::cout ? beside_plot : beside_x;
  }

  std::ostream* report_;
  residua::io::output_file x_;
  std::optional<residua::io::output_file> plot_;
};

}  // namespace solve_sparse
