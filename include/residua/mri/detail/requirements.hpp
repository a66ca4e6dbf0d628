// What the MRI operators demand of their arguments.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>

#include <residua/mri/detail/box.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/error.hpp>
#include <residua/runtime/gate.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua::detail {

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Keeps the positions along one axis of a padded grid within an `int`.
inline constexpr std::size_t longest_image_axis = std::size_t{1} << 28;

inline box transformable_box(std::string_view name, const image_shape& shape) {
  const box image = box::of(shape);
  for (const std::size_t extent : image.extent) {
    if (extent == 0 || extent > longest_image_axis) {
      throw usage_error(joined(name, ": the image is ", to_string(shape),
                               ", but each extent must be from 1 to ", longest_image_axis));
    }
  }
  return image;
}

inline void require_elements(std::string_view name, std::string_view what, std::size_t found,
                             std::size_t wanted) {
  if (found != wanted) throw usage_error(joined(name, ": ", what, " has ", found, " elements, not ", wanted));
}

/// Calls `product(x, y)` with the addresses of the operands on that side.
template <class Side, class T, class Product>
void with_operands(std::string_view name, const operand_ref<const T>& input, std::size_t input_length,
                   const operand_ref<T>& output, std::size_t output_length, Side side, gate entry,
                   Product product) {
  require_elements(name, "the input", input.size(), input_length);
  require_elements(name, "the output", output.size(), output_length);
  if (output.overlaps(input)) throw usage_error(joined(name, ": the output overlaps the input"));
  const auto x = input.open("the input of an MRI operator", side);
  // Behind a closed gate the output keeps its values.
  const auto y =
      output.open("the output of an MRI operator", side, entry.position ? intent::modify : intent::overwrite);
  product(x.template as<const T>().data(), y.template as<T>().data());
}

}  // namespace residua::detail
