// recon_sense with the images of a scan dealt over MPI's ranks. See docs/distributed.md.
#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <residua/distributed.hpp>

#include "recon_sense/batch.hpp"
#include "recon_sense/open_scan.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/outputs.hpp"
#include "recon_sense/reconstructor.hpp"
#include "recon_sense/results.hpp"
#include "recon_sense/survey.hpp"
#include "support/device.hpp"
#include "support/mpi/shared_inputs.hpp"
#include "support/mpi/tool.hpp"

namespace recon_sense {
namespace {

// On rank 0, the images of all ranks in rank order.
std::vector<reconstruction> gather_images(const residua::communicator& ranks,
                                          const std::vector<reconstruction>& own) {
  struct heading {
    image_report report;
    std::ptrdiff_t pixels;
    std::ptrdiff_t costs;
  };
  std::vector<heading> headings;
  reconstruction joined{};
  for (const reconstruction& done : own) {
    headings.push_back({done.report, std::ssize(done.pixels), std::ssize(done.costs)});
    joined.pixels.insert(joined.pixels.end(), done.pixels.begin(), done.pixels.end());
    joined.costs.insert(joined.costs.end(), done.costs.begin(), done.costs.end());
  }
  joined = {{}, gather(ranks, joined.pixels), gather(ranks, joined.costs)};

  std::vector<reconstruction> all;
  auto pixel = joined.pixels.begin();
  auto cost = joined.costs.begin();
  for (const auto& [report, pixels, costs] : gather(ranks, headings)) {
    all.push_back({report, {pixel, pixel + pixels}, {cost, cost + costs}});
    pixel += pixels;
    cost += costs;
  }
  return all;
}

int run(const residua::communicator& ranks, const options& given) {
  const bool writes = ranks.rank() == 0;
  require_consistent(given);
  std::optional<outputs> files;
  if (writes) files.emplace(given);
  const residua::backend backend =
      support::agree_on_backend(ranks, [&] { return support::choose_backend(given.common.device); });

  for (const std::string& file : files_of(given.inputs)) support::require_file_for_all(ranks, file);
  scan input = open_scan(given);
  for (const std::string& file : files_of(given.inputs)) support::require_same_file(ranks, file);
  const auto size = static_cast<std::size_t>(ranks.size());
  options chosen = given;  // A batch that fills one GPU must not leave another with nothing.
  if (!given.batch)
    chosen.batch =
        std::min(batch_size(input.layout(), given, backend), (input.layout().images() + size - 1) / size);
  const std::vector<batch> batches = plan_batches(input, chosen, backend);
  std::optional<results> all;
  if (files) all.emplace(chosen, input.layout(), backend, *files);

  // In each round every rank takes one batch. So the images come in the order that one process has them in.
  batch_reader reader(input);
  const auto solver = reconstructor::on(backend, input.layout(), chosen);
  for (std::size_t first = 0; first < batches.size(); first += size) {
    const std::size_t own = first + static_cast<std::size_t>(ranks.rank());
    std::vector<reconstruction> done;
    if (own < batches.size()) done = solver->run(reader.read(batches[own]));
    done = gather_images(ranks, done);
    for (std::size_t k = 0; all && k < done.size(); ++k) all->add(done[k]);
  }
  ranks.together([] {});  // No file appears unless every rank has come this far.
  return all ? all->finish() : support::exit_solved;
}

}  // namespace
}  // namespace recon_sense

int main(int argc, char** argv) {
  return support::run_tool_on_ranks<recon_sense::options, recon_sense::run>(
      argc, argv, "recon_sense_mpi", recon_sense::description, recon_sense::add_options);
}
