// Reconstructs MR images from multi-coil k-space by penalised weighted least squares. See
// docs/recon_sense.md.
#include <cstddef>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "recon_sense/batch.hpp"
#include "recon_sense/open_scan.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/outputs.hpp"
#include "recon_sense/reconstructor.hpp"
#include "recon_sense/results.hpp"
#include "recon_sense/survey.hpp"
#include "support/device.hpp"
#include "support/exit_status.hpp"
#include "support/progress.hpp"

namespace recon_sense {
namespace {

// Each batch is read while the one before it is solved, so at most two are in memory.
void reconstruct(scan& input, const std::vector<batch>& batches, reconstructor& solver, results& all) {
  const auto images = static_cast<int>(input.layout().images());
  std::optional<support::progress> shown;
  shown.emplace(images > 1 ? "Reconstructing" : "Reading", images, "image");
  batch_reader reader(input);
  batch_inputs inputs = reader.read(batches.front());
  if (images == 1) shown.reset();  // The solver shows its steps.

  int finished = 0;
  for (std::size_t following = 1; following <= batches.size(); ++following) {
    std::future<batch_inputs> next;
    if (following < batches.size())
      next = std::async(std::launch::async, [&, following] { return reader.read(batches[following]); });
    if (shown) shown->start_run(finished);
    for (const reconstruction& done : solver.run(std::exchange(inputs, {}))) {
      all.add(done);
      ++finished;
    }
    if (next.valid()) inputs = next.get();
  }
}

int run(const options& chosen) {
  require_consistent(chosen);
  outputs files(chosen);
  const residua::backend backend = support::choose_backend(chosen.common.device);

  scan input = open_scan(chosen);
  const std::vector<batch> batches = plan_batches(input, chosen, backend);
  results all(chosen, input.layout(), backend, files);
  reconstruct(input, batches, *reconstructor::on(backend, input.layout(), chosen), all);
  return all.finish();
}

}  // namespace
}  // namespace recon_sense

int main(int argc, char** argv) {
  return support::run_tool<recon_sense::options>(argc, argv, "recon_sense", recon_sense::description,
                                                 recon_sense::add_options, recon_sense::run);
}
