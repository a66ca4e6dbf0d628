// The names of the two files of a BART array.
#pragma once

#include <filesystem>

#include <residua/io/file_error.hpp>

namespace residua::io {

/// The pair of files that a stem names.
struct cfl_paths {
  /// `stem` is NAME, NAME.cfl, NAME.hdr, or "NAME." as a shell completes it. NAME.CFL or NAME.HDR names that
  /// pair. Any other extension is part of the name, as in "scan.v2". Throws `file_error` if it names no file.
  explicit cfl_paths(std::filesystem::path stem) {
    if (!stem.has_filename() || stem.filename() == "." || stem.filename() == "..")
      throw file_error(stem, "expected the stem of a .cfl and a .hdr file");
    const std::filesystem::path ending = stem.extension();
    const bool capitals = ending == ".CFL" || ending == ".HDR";
    if (capitals || ending == ".cfl" || ending == ".hdr" || ending == ".") stem.replace_extension();
    data = stem.native() + (capitals ? ".CFL" : ".cfl");
    header = stem.native() + (capitals ? ".HDR" : ".hdr");
  }

  std::filesystem::path data;    ///< NAME.cfl, the values.
  std::filesystem::path header;  ///< NAME.hdr, the dimensions.
};

}  // namespace residua::io
