// The MRI operators on the device: the cases of the host, then gates, graphs and the fused kernels.
#include <cuda/stream_ref>

#include <residua/mri.cuh>
#include <residua/pwls.cuh>

#include "support/gpu.hpp"

namespace {

using test_side = cuda::stream_ref;
test_side start_side() {
  REQUIRE_GPU();
  return cudaStreamPerThread;
}
residua::on_device test_target() { return {.stream = start_side()}; }

}  // namespace

#include "mri/accuracy_cases.hpp"
#include "mri/contract_cases.hpp"
#include "mri/device_cases.cuh"
#include "mri/preconditioner_cases.hpp"
#include "mri/program_cases.cuh"
#include "mri/singular_cases.hpp"
#include "mri/whole_scan_cases.hpp"
