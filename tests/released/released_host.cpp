// The released manual's calls that need no CUDA compiler.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <type_traits>

#include <residua/algebra.hpp>
#include <residua/io.hpp>

#include "released/either_side.hpp"
#include "residua_precompiled.hpp"  // Stands in for <residua/batched.cuh>, which tests/package compiles.
#include "support/gpu.hpp"

#ifdef RESIDUA_WITH_FFTW
#include "released/mri_on_either_side.hpp"
#endif

namespace released {

using residua::coherence;
using residua::host;
namespace batched = residua::batched;
namespace io = residua::io;

static_assert(std::is_base_of_v<std::runtime_error, residua::error> &&
              std::is_base_of_v<residua::error, residua::usage_error> &&
              std::is_base_of_v<residua::error, residua::cuda_error> &&
              std::is_base_of_v<residua::error, io::file_error>);

TEST_CASE("errors and statuses") {
  CHECK_THROWS_AS(residua::check_cuda(cudaErrorInvalidValue, "testing"), residua::cuda_error);
  static_assert(requires(residua::cuda_error failure) { failure.code() == cudaErrorInvalidValue; });

  using enum residua::solve_status;
  std::string names;
  for (const auto status :
       {converged, iteration_limit, stalled, breakdown, needs_double, non_finite, skipped})
    names += std::string(residua::to_string(status)) + ' ';
  CHECK(names == "converged iteration_limit stalled breakdown needs_double non_finite skipped ");
}

struct own_memory : residua::cuda_memory {};

TEST_CASE("a dual vector on the host") {
  residua::dual_vector<float> x(4);
  CHECK(x.state() == coherence::empty);
  std::ranges::fill(x.overwrite(residua::host), 3.0F);
  x.modify(host)[3] = 4;
  x.prefetch(host);
  auto values = x.read(residua::host);
  CHECK((values.size() == 4 && values.span()[0] == 3 && values.slice(2, 2)[1] == 4));
  CHECK((values.matrix(2, 2)(1, 1) == 4 && values.matrix(2, 2).column(1)[1] == 4));
  CHECK_THROWS_AS(x.resize(5), residua::usage_error);
  values.release();
  x.resize(5);
  CHECK(x.to_vector() == floats{3, 3, 3, 4, 0});

  dual_vector<float> y({1, NAN}, {.pinned = true, .checked = true});
  swap(x, y);
  CHECK(x.validate().first_non_finite == 1);
  CHECK((x.state() == coherence::host && x.transfers().uploads == 0 && x.footprint().device_bytes == 0));
  CHECK(dual_vector<float, own_memory>(floats{1, 2}).size() == 2);
}

TEST_CASE("algebra and penalties on the host") {
  residua::host_algebra ops;
  check_algebra(ops);
  check_penalties(ops);
  CHECK(ops.sum(floats{1, 2}) == 3);
}

TEST_CASE("power iteration on the host") { check_power_iteration(residua::on_host{}); }

namespace language {

using namespace residua::program;

constexpr linear_operator<"A", double> A;
constexpr linear_operator<"B", double> B;
constexpr input<"in", double> in;
constexpr output<"out", double> out;
constexpr scratch<"v", double> v;
constexpr scratch<"w", double> w;
constexpr log_vector<"log", double> log;
constexpr local<"t", double> t;
constexpr scalar<"s", double> s;

RESIDUA_HOST_DEVICE double twice(double value) { return 2 * value; }

struct first_of {
  template <class X>
  RESIDUA_HOST_DEVICE double operator()(const X& x) const {
    return x[0];
  }
};

struct enqueued_negation {
  using value_type = double;
  [[nodiscard]] std::size_t rows() const { return 2; }
  [[nodiscard]] std::size_t columns() const { return 2; }
  void apply(cuda::std::span<const double> x, cuda::std::span<double> y, residua::host_t) const {
    std::ranges::transform(x, y.begin(), std::negate{});
  }
};

struct every_word {
  static auto text() {
    return sequence(map(t = real(conj(in)), v = call<twice>(t) + A * in), apply(w, B, v),
                    map(out = select(element < 1U, w, call(first_of{}, whole(in))), s = real_dot(in, in)),
                    when(s > 1, step(s = s + 1)),
                    only_if(false, step(s = 0)).otherwise(step(log.set(0U, s))));
  }
};

TEST_CASE("the rest of the language") {
  const dual_vector<double> given{1, 2};
  dual_vector<double> result(2), logged{0};
  auto run = residua::compile(named<every_word>(), residua::on_host{}, A = second_difference{2},
                              B = enqueued_negation{}, in = given, out = result, log = logged);
  CHECK(run.launch().get(s) == 6);
  CHECK((holds(result, {-2, 1}) && holds(logged, {6})));
  CHECK(residua::lowering_named("graph_loop") == residua::lowering::graph_loop);
}

}  // namespace language

TEST_CASE("sparse CG on the host") {
  check_sparse(residua::host, residua::on_host{});

  const std::vector<int> offsets{0, 2, 3}, indices{0, 1, 1};
  const std::vector<double> values{1, 2, 3};
  const residua::csr_view<double, int> view{2, 2, offsets, indices, values};
  CHECK(residua::csr_operator(view, host).rows() == 2);
  const auto found = residua::find_asymmetry(view, 1e-5).value();
  CHECK((found.row == 0 && found.column == 1 && found.value == 2 && found.mirror == 0));
  CHECK_FALSE(residua::find_asymmetry(three_rows(), 1e-5));
}

#ifdef RESIDUA_WITH_FFTW
TEST_CASE("MRI on the host") { check_mri<residua::host_t>(residua::host, residua::on_host{}); }
#endif

// tests/package/consumer has the solver for one state size.
template <class Side>
void check_batches(residua::backend backend, Side side, cuda::stream_ref stream) {
  const dual_vector<float> S{0, 4, -1, -1, 4, -1, -1, 4, 0}, b{2, 4, 10};
  const dual_vector<residua::stop_rule<float>> rules(1,
                                                     {.relative = 1e-5F, .absolute = 0, .max_iterations = 9});
  const dual_vector<std::uint8_t> skip(1, 0);
  dual_vector<float> x(3), Pinv(9);
  dual_vector<residua::solve_result<float>> results(1);
  const auto solved = [&] {
    const auto result = results.to_vector().front();
    return result.converged() && result.residual < 1e-3 && result.iterations <= 9 &&
           result.failed_knot == residua::no_knot && holds(x, {1, 2, 3});
  };

  residua::batched::solver<float> solver({.state_size = 1, .knots = 3}, {.backend = backend});
  solver.solve({.S = S.read(side).span(),
                .b = b.read(side).span(),
                .x = x.overwrite(side).span(),
                .results = results.overwrite(side).span()});
  CHECK(solved());
  CHECK((!solver.path_name().empty() && !solver.explain().empty() && solver.workspace_bytes() < 1 << 20));

  const batched::shape shape{.state_size = 1, .knots = 3, .batch = 1};
  batched::solver<float> iterative(shape, {.backend = backend,
                                           .method = batched::method::pcg,
                                           .preconditioner = batched::preconditioner::given,
                                           .path = batched::path::automatic});
  iterative.build_preconditioner(batched::preconditioner::stair, Pinv.overwrite(side).span(),
                                 S.read(side).span(), stream);
  iterative.solve({.S = S.read(side).span(),
                   .b = b.read(side).span(),
                   .x = x.overwrite(side).span(),
                   .results = results.overwrite(side).span(),
                   .guess = b.read(side).span(),
                   .Pinv = Pinv.read(side).span(),
                   .stop_rules = rules.read(side).span(),
                   .skip = skip.read(side).span()},
                  {}, stream);
  CHECK(solved());

  batched::solver<float> keeping(
      shape, {.backend = backend, .method = batched::method::cholesky, .keep_factors = true});
  keeping.solve_with_kept_factors(
      batched::systems<float>{S.read(side).span(), b.read(side).span(), x.overwrite(side).span(),
                              results.overwrite(side).span()},
      {.relative = 1e-5F}, stream);
  CHECK(solved());

  using enum batched::path;
  static_assert(std::array{resident, two_ended, cluster, grid, streamed, spilled}.size() == 6);
  static_assert(batched::preconditioner::jacobi != batched::preconditioner::none);
  static_assert(batched::options{}.method == batched::method::automatic);
}

TEST_CASE("batches on the CPU") { check_batches(residua::backend::cpu, host, cudaStream_t{}); }

TEST_CASE("batches on the GPU") {
  REQUIRE_GPU();
  const cuda::stream_ref stream{cudaStreamPerThread};
  check_batches(residua::backend::gpu, stream, stream);
}

struct temporary_folder {
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("released-" + std::to_string(getpid()));
  temporary_folder() { std::filesystem::create_directory(path); }
  ~temporary_folder() { std::filesystem::remove_all(path); }
};

TEST_CASE("files") {
  using sizes = std::vector<std::size_t>;
  const temporary_folder folder;
  const auto path = folder.path / "a", other = folder.path / "b";
  const floats values{1, 2};

  io::write_npy(path, {1, 2}, values);
  const io::npy_array<float> array = io::read_npy<float>(path, 1024);
  CHECK((array.values == values && io::format_shape(array.shape) == "(1, 2)"));
  CHECK((io::unravel_index(1, {2, 2}) == sizes{0, 1} && io::unravel_fortran_index(1, {2, 2}) == sizes{1, 0}));
  io::input_file opened(path);
  CHECK((io::is_npy(opened) && opened.start().substr(1, 5) == "NUMPY"));
  io::npy_reader reader(std::move(opened));
  CHECK((to_string(reader.type()) == "float32" && reader.shape() == sizes{1, 2}));
  CHECK(reader.read<float>(1024).values == values);

  io::write_matrix_market(path, three_rows());
  CHECK(io::read_matrix_market<double, std::int64_t>(path, {.max_bytes = 1024, .max_empty_rows = 9}).rows() ==
        3);
  io::matrix_market_reader matrix(path);
  const auto header = matrix.header();
  CHECK((header.rows == 3 && header.columns == 3 && header.entries == 7));
  CHECK(matrix.read_matrix<double, std::int64_t>({}).columns() == 3);
  io::write_matrix_market_vector(path, values);
  CHECK(io::read_matrix_market_vector<float>(path) == values);
  io::matrix_market_reader column{io::input_file(path)};
  CHECK((column.header().format != header.format && column.header().field == header.field &&
         column.header().symmetry == header.symmetry));
  CHECK(column.read_vector<float>({}) == values);

  const std::vector<std::complex<float>> pixels{1, 2};
  io::write_cfl(path, {2}, pixels);
  const io::cfl_array<std::complex<float>> image = io::read_cfl<std::complex<float>>(path, 1024);
  CHECK((image.values == pixels && image.dimensions == sizes{2} && image.extent(3) == 1));

  io::output_file a(io::cfl_paths(other).data), b(io::cfl_paths(other).header), file(path);
  io::write_cfl(a, b, {2}, pixels);
  io::commit_together({&a, &b});
  CHECK(io::read_cfl<std::complex<float>>(other).values == pixels);
  file.write("text");
  file.commit();
  CHECK_THROWS_AS(io::read_npy<float>(path), io::file_error);
}

}  // namespace released
