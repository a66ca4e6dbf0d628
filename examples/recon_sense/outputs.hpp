// The files that a run writes, and the stream that is left for its report.
#pragma once

#include <cstddef>
#include <iomanip>
#include <limits>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include <residua/io/cfl_paths.hpp>
#include <residua/io/cfl_writer.hpp>
#include <residua/io/output_file.hpp>

#include "recon_sense/options.hpp"
#include "recon_sense/picture.hpp"
#include "recon_sense/reconstruct.hpp"
#include "support/output_set.hpp"
#include "support/paths.hpp"

namespace recon_sense {

// Both files of each stem that was given.
inline std::vector<std::string> files_of(const input_stems& stems) {
  std::vector<std::string> files;
  for (const std::string& stem : {stems.kspace, stems.maps, stems.trajectory, stems.weights}) {
    if (stem.empty()) continue;
    const residua::io::cfl_paths pair(stem);
    files.insert(files.end(), {pair.data, pair.header});
  }
  return files;
}

inline bool keeps_image(const options& chosen) {
  return !chosen.image_stem.empty() && !support::same_file(chosen.image_stem, "/dev/null");
}

inline std::string format_costs(const std::vector<double>& costs) {
  std::ostringstream table;
  table << "iterate,cost\n" << std::setprecision(std::numeric_limits<double>::max_digits10);
  for (std::size_t iterate = 0; iterate < costs.size(); ++iterate)
    table << iterate << ',' << costs[iterate] << '\n';
  return table.str();
}

class outputs {
 public:
  // Refuses, before any work, a path that cannot be written or that collides with another.
  explicit outputs(const options& chosen) : all_(files_of(chosen.inputs), chosen.common.json) {
    if (keeps_image(chosen)) {
      const residua::io::cfl_paths pair(chosen.image_stem);
      data_ = all_.add("-o", pair.data);
      header_ = all_.add("-o", pair.header);
    }
    png_ = all_.add("--png", chosen.png_path);
    costs_ = all_.add("--costs", chosen.costs_path);
  }

  [[nodiscard]] std::ostream& report() const { return all_.report(); }

  void write(const residua::image_shape& shape, const reconstruction& done) {
    if (data_ != nullptr)
      residua::io::write_cfl(*data_, *header_, {shape.extent(0), shape.extent(1), shape.extent(2)},
                             done.image);
    if (png_ != nullptr) png_->write(encode_png(middle_slice(shape, done.image)));
    if (costs_ != nullptr) costs_->write(format_costs(done.costs));
    all_.commit();
  }

 private:
  support::output_set all_;
  // Each is null unless it was asked for.
  residua::io::output_file* data_ = nullptr;
  residua::io::output_file* header_ = nullptr;
  residua::io::output_file* png_ = nullptr;
  residua::io::output_file* costs_ = nullptr;
};

}  // namespace recon_sense
