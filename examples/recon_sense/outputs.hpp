// The files that a run writes, image by image, and the stream that is left for its report.
#pragma once

#include <cstddef>
#include <iomanip>
#include <limits>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <residua/io.hpp>

#include "recon_sense/layout.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/output_names.hpp"
#include "recon_sense/picture.hpp"
#include "recon_sense/reconstruction.hpp"
#include "support/output_set.hpp"
#include "support/paths.hpp"

namespace recon_sense {

// Both files of each stem that was given.
inline std::vector<std::string> files_of(const input_stems& stems) {
  std::vector<std::string> files;
  for (const std::string& stem :
       {stems.kspace, stems.maps, stems.trajectory, stems.weights, stems.field_map, stems.times}) {
    if (stem.empty()) continue;
    const residua::io::cfl_paths pair(stem);
    files.insert(files.end(), {pair.data, pair.header});
  }
  return files;
}

inline bool keeps_image(const options& chosen) {
  return !chosen.image_path.empty() && !support::same_file(chosen.image_path, "/dev/null");
}

// Each row begins with `prefix`.
inline std::string format_costs(const std::string& prefix, const std::vector<double>& costs) {
  std::ostringstream table;
  table << std::setprecision(std::numeric_limits<double>::max_digits10);
  for (std::size_t iterate = 0; iterate < costs.size(); ++iterate)
    table << prefix << iterate << ',' << costs[iterate] << '\n';
  return table.str();
}

class outputs {
 public:
  // Refuses, before any work, a path that cannot be written or that collides with another.
  explicit outputs(const options& chosen)
      : all_(files_of(chosen.inputs), chosen.common.json), in_float_(chosen.in_float()) {
    if (keeps_image(chosen) && names_npy(chosen.image_path)) {
      npy_ = all_.add("-o", chosen.image_path);
    } else if (keeps_image(chosen)) {
      const residua::io::cfl_paths pair(chosen.image_path);
      data_ = all_.add("-o", pair.data);
      header_ = all_.add("-o", pair.header);
    }
    png_ = all_.add("--png", chosen.png_path);
    costs_ = all_.add("--costs", chosen.costs_path);
  }

  [[nodiscard]] std::ostream& report() const { return all_.report(); }

  // The picture shows the images whose numbers are multiples of this.
  [[nodiscard]] std::size_t picture_step() const { return montage_ ? montage_->step() : 1; }

  // Puts an image in its place in the drafts. Images may come in any order.
  void write(const scan_layout& layout, const reconstruction& done) {
    const std::size_t image = done.report.image;
    const bool several = layout.images() > 1;
    if (!std::exchange(begun_, true)) {
      if (data_ != nullptr) pair_.emplace(*data_, *header_, layout.output_dimensions());
      if (png_ != nullptr) montage_.emplace(layout);
      if (costs_ != nullptr) costs_->write(several ? "image,iterate,cost\n" : "iterate,cost\n");
    }
    if (pair_) pair_->write(image * layout.unknowns(), done.pixels);
    if (npy_ != nullptr) in_float_ ? write_npy<float>(layout, done) : write_npy<double>(layout, done);
    if (montage_) montage_->draw(image, done.pixels);
    if (costs_ != nullptr)
      costs_->write(format_costs(several ? std::to_string(image) + ',' : "", done.costs));
  }

  void commit() {
    if (montage_) png_->write(support::encode_png(montage_->picture(), "--png"));
    all_.commit();
  }

 private:
  // Element [i, j, k, ...] is BART's (i, j, k, ...), as its own reader for Python has it. Several images are
  // stored in Fortran order, in which each lies in one piece.
  template <class Real>
  void write_npy(const scan_layout& layout, const reconstruction& done) {
    using pixel = residua::complex<Real>;
    const std::vector<std::size_t> shape = layout.output_dimensions();
    const std::vector<pixel> pixels(done.pixels.begin(), done.pixels.end());
    if (layout.images() == 1) {
      residua::io::write_npy(*npy_, shape, residua::io::fortran_to_c_order(pixels, shape));
      return;
    }
    const std::string header = residua::io::fortran_npy_header<pixel>(shape);
    const std::size_t bytes = pixels.size() * sizeof(pixel);
    if (npy_position_ == 0) {
      npy_->write(header);
      npy_position_ = header.size();
    }
    const std::size_t place = header.size() + done.report.image * bytes;
    if (place != npy_position_) npy_->seek(place);
    npy_->write({reinterpret_cast<const char*>(pixels.data()), bytes});
    npy_position_ = place + bytes;
  }

  support::output_set all_;
  bool in_float_;
  // Each is null unless it was asked for.
  residua::io::output_file* npy_ = nullptr;
  residua::io::output_file* data_ = nullptr;
  residua::io::output_file* header_ = nullptr;
  residua::io::output_file* png_ = nullptr;
  residua::io::output_file* costs_ = nullptr;

  bool begun_ = false;
  std::optional<residua::io::cfl_writer> pair_;
  std::optional<montage> montage_;
  std::size_t npy_position_ = 0;
};

}  // namespace recon_sense
