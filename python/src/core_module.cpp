// residua._core: every solver that needs no library beyond the CUDA runtime.
#include <cstdint>

#include "bind_control.hpp"
#include "bind_sparse.hpp"
#include "bind_tridiagonal.hpp"
#include "xla_handlers.hpp"

NB_MODULE(_core, module) {
  using namespace binding;
  translate_errors();
  nb::set_leak_warnings(false);  // PyTorch never drops its operators, nor so the plans that they cache.

  bind_tridiagonal<float>(module, "tridiagonal_float32");
  bind_tridiagonal<double>(module, "tridiagonal_float64");
  bind_control<float>(module, "control_float32");
  bind_control<double>(module, "control_float64");
  bind_sparse<float>(module, "sparse_float32");
  bind_sparse<double>(module, "sparse_float64");
  bind_sparse<residua::complex<float>>(module, "sparse_complex64");
  bind_sparse<residua::complex<double>>(module, "sparse_complex128");

  module.def("status_name", [](std::uint32_t status) { return to_string(residua::solve_status{status}); });
  module.def("xla_handlers", [] {
    nb::list found;
    for (const auto& [name, platform, handler] : xla_handlers())
      found.append(nb::make_tuple(name, platform, nb::capsule(handler)));
    return found;
  });
}
