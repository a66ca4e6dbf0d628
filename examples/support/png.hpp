// Grey pictures as PNG. A program that includes this links libpng.
#pragma once

#include <png.h>

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

struct grey_picture {
  std::size_t rows;
  std::size_t columns;
  std::vector<png_byte> levels;  // Row after row, from the top.
};

/// The bytes of the file. `name` begins the message of a failure.
inline std::string encode_png(const grey_picture& picture, const std::string& name) {
  // These also keep the 32-bit arithmetic of libpng's size macros from overflowing.
  constexpr std::size_t longest_side = 1'000'000;
  if (std::max(picture.rows, picture.columns) > longest_side || picture.levels.size() > PNG_UINT_31_MAX)
    throw std::runtime_error(name + ": the picture is too large for libpng");

  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = static_cast<png_uint_32>(picture.columns);
  header.height = static_cast<png_uint_32>(picture.rows);
  header.format = PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, picture.levels.data(), 0, nullptr) == 0)
    throw std::runtime_error(name + ": " + header.message);
  bytes.resize(size);
  return bytes;
}

}  // namespace support
