// Takes the images of a scan as they are finished, and ends the run.
#pragma once

#include <iostream>

#include <residua/core.hpp>

#include "recon_sense/layout.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/outputs.hpp"
#include "recon_sense/reconstruction.hpp"
#include "recon_sense/simulation.hpp"
#include "recon_sense/summary.hpp"
#include "support/exit_status.hpp"
#include "support/report.hpp"

namespace recon_sense {

class results {
 public:
  results(const options& chosen, const scan_layout& layout, residua::backend backend, outputs& files)
      : files_(&files), run_{chosen, layout, {.backend = backend, .path = {}}} {
    run_.images.resize(layout.images());
  }

  // Each image once, in any order. Its pixels go to the drafts, and only its report is kept.
  void add(const reconstruction& done) {
    files_->write(run_.layout, done);
    run_.images.at(done.report.image) = done.report;
    run_.whole.path = residua::to_string(done.report.lowering);
    run_.whole.include(done.report.result);
    run_.whole.setup_us += done.report.setup_us;
    run_.whole.solve_us += done.report.solve_us;
    if (run_.chosen.simulates()) run_.error = simulation::relative_error(done.pixels);
  }

  // Makes the outputs appear, reports, and returns the exit status.
  [[nodiscard]] int finish() {
    files_->commit();
    run_.picture_step = files_->picture_step();
    if (run_.chosen.common.json) {
      files_->report() << as_json(run_).dump() << '\n';
    } else {
      print_summary(files_->report(), run_);
    }
    warn_of_weak_beta(std::cerr, run_);
    warn_of_zero_images(std::cerr, run_);
    warn_of_failures(std::cerr, run_);
    return support::succeeded(run_.whole.status, run_.chosen.runs_a_budget()) ? support::exit_solved
                                                                              : support::exit_not_solved;
  }

 private:
  outputs* files_;
  run_summary run_;
};

}  // namespace recon_sense
