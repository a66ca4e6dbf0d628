// The folder of outputs and the plot, which are checked before the work and appear together after it.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <residua/io.hpp>

#include "solve_control/folder.hpp"
#include "solve_control/options.hpp"
#include "solve_control/plot.hpp"
#include "solve_control/solve.hpp"
#include "support/output_set.hpp"

namespace solve_control {

// Makes a folder that is missing, and at its end removes that again unless it has been filled.
class tentative_folder {
 public:
  explicit tentative_folder(std::string path) : path_(std::move(path)) {
    std::error_code failure;
    is_new_ = !std::filesystem::exists(path_, failure);
    std::filesystem::create_directories(path_, failure);
    if (failure) throw residua::io::file_error(path_, "cannot make it a folder: " + failure.message());
  }
  tentative_folder(const tentative_folder&) = delete;
  tentative_folder& operator=(const tentative_folder&) = delete;
  ~tentative_folder() {
    if (is_new_) ::rmdir(path_.c_str());
  }

 private:
  std::string path_;
  bool is_new_;
};

class outputs {
 public:
  // Leaves no empty folder behind for an interrupt of the solve to find.
  outputs(const problem& given, const options& chosen) : set_(paths_of(given), chosen.common.json) {
    const tentative_folder trial(chosen.output_folder);
    if (support::same_file(chosen.output_folder, chosen.folder + "/limits"))
      throw residua::io::file_error(chosen.output_folder, "the outputs may not go among the limits");
    const listing folder(chosen.output_folder);
    for (const array_format& format : output_arrays) {
      if (folder.has_in_other_case(format.file_name()))
        folder.refuse(format.file_name(), "it would replace a file whose name differs only in case");
      files_[format.name] = set_.add("-o", folder.path(format.file_name()));
    }
    plot_ = set_.add("--plot", chosen.plot_path);
  }

  // The arrays have a batch axis if any of the problem's files has.
  void write(const problem& given, const options& chosen, const solution& solved, bool in_float) {
    folder_.emplace(chosen.output_folder);
    for (const auto& [name, each] : solved.arrays) {
      extents shape = each.shape;
      if (given.size.has_batch_axis()) shape.insert(shape.begin(), given.size.batch());
      if (in_float) {
        residua::io::write_npy(*files_.at(name), shape,
                               std::vector<float>(each.values.begin(), each.values.end()));
      } else {
        residua::io::write_npy(*files_.at(name), shape, each.values);
      }
    }
    if (plot_ != nullptr) plot_->write(plot_member(given, solved, chosen.plotted_member, chosen.folder));
    set_.commit();
  }

  // Standard output, unless the plot goes there.
  [[nodiscard]] std::ostream& report() const { return set_.report(); }

 private:
  static std::vector<std::string> paths_of(const problem& given) {
    std::vector<std::string> paths;
    for (const auto& [name, each] : given.arrays) paths.push_back(each.path);
    return paths;
  }

  std::optional<tentative_folder> folder_;  // First, so that it outlives the drafts in it.
  support::output_set set_;
  std::map<std::string, residua::io::output_file*> files_;
  residua::io::output_file* plot_ = nullptr;
};

}  // namespace solve_control
