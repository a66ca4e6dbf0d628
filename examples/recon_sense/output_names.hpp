// What the name of the image asks for.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include <residua/io.hpp>

#include "support/paths.hpp"

namespace recon_sense {

inline bool names_npy(const std::string& path) { return support::extension_of(path) == ".npy"; }

// Whether the images go into a pipe or the like, which takes them only in order.
inline bool names_stream(const std::string& path) {
  if (path.empty()) return false;
  const std::filesystem::path data =
      names_npy(path) ? std::filesystem::path(path) : residua::io::cfl_paths(path).data;
  return std::filesystem::is_other(data);
}

// Returns the complaint, or nothing. A stem may have dots, as in scan.v2 or beta0.01, so only the endings of
// known formats are refused.
inline std::string check_image_name(const std::string& path) {
  constexpr auto other_formats = std::to_array<std::string_view>(
      {".bin", ".bmp", ".bz2",  ".csv",  ".dat",  ".dcm",  ".dicom", ".gif", ".gz",  ".h5",  ".hdf5",
       ".ima", ".img", ".jpeg", ".jpg",  ".json", ".mat",  ".mgz",   ".mha", ".mhd", ".mnc", ".mrd",
       ".mtx", ".nii", ".npz",  ".nrrd", ".pdf",  ".pgm",  ".pkl",   ".png", ".pt",  ".ra",  ".raw",
       ".svg", ".tif", ".tiff", ".tsv",  ".txt",  ".webp", ".xlsx",  ".xz",  ".zip", ".zst"});
  const std::string extension = support::extension_of(path);
  if (std::ranges::find(other_formats, extension) == other_formats.end()) return "";
  return "cannot write " + path + " as " + extension + "; end its name in .npy, or in .cfl for a BART pair" +
         (extension == ".png" ? ", and use --png for a picture" : "");
}

}  // namespace recon_sense
