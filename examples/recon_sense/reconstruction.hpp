// What becomes of one image.
#pragma once

#include <cstddef>
#include <vector>

#include <residua/algebra.hpp>
#include <residua/core.hpp>
#include <residua/program.hpp>

namespace recon_sense {

struct image_report {
  std::size_t image;  // Its number in the scan.
  residua::solve_result<double> result;
  residua::lowering lowering;
  bool preconditioned;
  double beta;            // Never relative.
  double data_curvature;  // The mean diagonal of A^H W A.
  std::size_t segments;   // 0 without a field map.
  double setup_us;        // Its share of its batch's times.
  double solve_us;
};

struct reconstruction {
  image_report report;
  std::vector<residua::complex<double>> pixels;  // Set after set.
  std::vector<double> costs;                     // From iterate 0, if they were asked for.
};

}  // namespace recon_sense
