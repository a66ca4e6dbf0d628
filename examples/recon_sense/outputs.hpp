// The files that a run writes, and the stream that is left for its report.
#pragma once

#include <cstddef>
#include <iomanip>
#include <iostream>
#include <limits>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <residua/io/cfl_writer.hpp>
#include <residua/io/output_file.hpp>

#include "recon_sense/options.hpp"
#include "recon_sense/picture.hpp"
#include "recon_sense/reconstruct.hpp"
#include "support/paths.hpp"

namespace recon_sense {

// Both files of each stem that was given.
inline std::vector<std::string> files_of(const std::vector<std::string>& stems) {
  std::vector<std::string> files;
  for (const std::string& stem : stems) {
    if (stem.empty()) continue;
    for (const char* extension : {".cfl", ".hdr"})
      files.push_back(residua::io::detail::cfl_member(stem, extension).string());
  }
  return files;
}

inline void refuse_collisions(const options& chosen) {
  const auto& [kspace, maps, trajectory, weights] = chosen.inputs;
  const std::vector<std::string> inputs = files_of({kspace, maps, trajectory, weights});
  std::vector<std::string> written = files_of({chosen.image_stem});
  for (const std::string& path : {chosen.png_path, chosen.costs_path}) {
    if (!path.empty()) written.push_back(path);
  }
  for (std::size_t output = 0; output < written.size(); ++output) {
    for (const std::string& input : inputs) support::refuse_overwriting(input, written[output]);
    for (std::size_t earlier = 0; earlier < output; ++earlier)
      support::refuse_sharing(written[earlier], written[output]);
  }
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
  explicit outputs(const options& chosen) {
    refuse_collisions(chosen);
    const auto open = [&](auto& file, const std::string& path, const char* flag) {
      if (path.empty()) return;
      if (&support::report_stream(path, chosen.common.json, flag) != &std::cout) report_ = &std::cerr;
      file.emplace(path);
    };
    if (!chosen.image_stem.empty()) image_.emplace(chosen.image_stem);
    open(png_, chosen.png_path, "--png");
    open(costs_, chosen.costs_path, "--costs");
  }

  [[nodiscard]] std::ostream& report() const { return *report_; }

  // All are on the disk before the first replaces anything, so a full disk leaves every earlier file.
  void write(const residua::image_shape& shape, const reconstruction& done) {
    if (png_) draft(*png_, encode_png(middle_slice(shape, done.image)));
    if (costs_) draft(*costs_, format_costs(done.costs));
    if (image_) image_->write({shape.extent(0), shape.extent(1), shape.extent(2)}, done.image);
    if (png_) png_->commit();
    if (costs_) costs_->commit();
  }

 private:
  static void draft(residua::io::output_file& file, const std::string& bytes) {
    file.write(bytes);
    file.flush();
  }

  std::ostream* report_ = &std::cout;
  std::optional<residua::io::cfl_output> image_;
  std::optional<residua::io::output_file> png_;
  std::optional<residua::io::output_file> costs_;
};

}  // namespace recon_sense
