// Compiling a program for the GPU.
#pragma once

#include <cstddef>
#include <cuda/stream_ref>
#include <memory>
#include <type_traits>
#include <utility>

#include <residua/program/compiled.hpp>
#include <residua/program/detail/lowering/device_executor.cuh>
#include <residua/program/target.hpp>

namespace residua {
namespace program::detail {

template <class Target>
inline constexpr unsigned lowerings_of = 0;
template <>
inline constexpr unsigned lowerings_of<on_device> = all_lowerings;
template <lowering... Forms>
inline constexpr unsigned lowerings_of<on_device_with<Forms...>> = bits_of<Forms...>;

template <unsigned Lowerings, bool InColumns, class Program, class... Arguments>
compiled<Program> compile_for_device(const Program& text, const on_device& target, std::size_t columns,
                                     const Arguments&... given) {
  const device_facts device = facts_of_current_device();
  arguments<Program> bound(columns);
  auto ready = prepare(text, cuda::stream_ref{target.stream}, bound, given...);
  using lowered = device_executor<Program, decltype(ready.operators), Lowerings>;
  return {std::make_shared<lowered>(std::move(ready), target, device, std::bool_constant<InColumns>{}),
          bound};
}

}  // namespace program::detail

/// As `compile` with `on_host`, for the current device. It also throws `usage_error` for a lowering that the
/// operators rule out, and `cuda_error` where there is no GPU, too old a driver or too little memory.
template <class Program, class... Arguments>
  requires program::detail::compiles_with<Program, Arguments...>
program::compiled<Program> compile(const Program& text, const on_device& target, const Arguments&... given) {
  return program::detail::compile_for_device<program::detail::all_lowerings, false>(text, target, 1,
                                                                                    given...);
}

/// The same, with the kernels of the named lowerings alone.
template <class Program, lowering... Forms, class... Arguments>
  requires program::detail::compiles_with<Program, Arguments...>
program::compiled<Program> compile(const Program& text, const on_device_with<Forms...>& target,
                                   const Arguments&... given) {
  return program::detail::compile_for_device<program::detail::bits_of<Forms...>, false>(text, target, 1,
                                                                                        given...);
}

/// Either of those, for several columns.
template <class Program, class Target, class... Arguments>
  requires(program::detail::lowerings_of<Target> != 0 &&
           program::detail::compiles_with<Program, Arguments...>)
program::compiled<Program> compile(const Program& text, const in_columns<Target>& target,
                                   const Arguments&... given) {
  return program::detail::compile_for_device<program::detail::lowerings_of<Target>, true>(
      text, target, target.columns(), given...);
}

}  // namespace residua
