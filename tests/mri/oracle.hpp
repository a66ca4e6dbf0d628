// The MRI model by its defining sums, in double. It shares no code with the operators.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <string>
#include <vector>

namespace mri_oracle {

using number = std::complex<double>;
using vector = std::vector<number>;
using extents = std::array<std::size_t, 3>;

/// Every number in it fits a float, so that both precisions are given the same problem.
struct acquisition {
  extents image;
  std::vector<double> trajectory;  ///< kx, ky and kz of each sample.
  std::vector<double> weights;
  vector maps;
  std::size_t sets = 1;
  std::vector<double> field_map{};  ///< In Hz. Empty for none.
  std::vector<double> times{};      ///< In seconds, of the first shot.

  [[nodiscard]] std::size_t pixels() const { return image[0] * image[1] * image[2]; }
  [[nodiscard]] std::size_t samples() const { return trajectory.size() / 3; }
  [[nodiscard]] std::size_t coils() const { return maps.size() / unknowns(); }
  [[nodiscard]] std::size_t unknowns() const { return sets * pixels(); }

  [[nodiscard]] vector forward(const vector& x) const;
  [[nodiscard]] vector adjoint(const vector& y) const;
  [[nodiscard]] vector weighted(vector y) const;
  [[nodiscard]] vector normal(const vector& x) const { return adjoint(weighted(forward(x))); }
  /// Of the elements of A^H W A's diagonal that are not 0.
  [[nodiscard]] double mean_diagonal() const;
};

vector random_vector(std::size_t length, unsigned seed);

/// Samples anywhere, among them k = 0, both edges, a repeated point and weights of 0.
acquisition scattered(extents image, std::size_t samples, std::size_t coils);
/// Spokes through the centre, in the plane of the first two axes. Its maps are smooth.
acquisition radial(extents image, std::size_t spokes, std::size_t coils);
/// The whole grid, with about half of the weights 0.
acquisition cartesian(extents image, std::size_t coils);

inline constexpr double readout_seconds = 0.02;
/// Adds a rough field map that spans `hertz`, mostly above 0, and the uneven times of equal shots.
acquisition off_resonant(acquisition scan, double hertz, std::size_t shots);

/// Whether a pixel of a flat image lies in an ellipse that fills half of it.
bool in_object(extents image, std::size_t pixel);
/// Multiplies the maps outside the object by `factor`. ESPIRiT's maps are 0 there.
acquisition cropped(acquisition scan, double factor);

/// sum_d C_d^H C_d x
vector roughness(extents image, const vector& x);
/// The plane wave of one of the image's FFT frequencies.
vector fourier_mode(extents image, std::size_t frequency);

/// sum conj(a) b
number dot(const vector& a, const vector& b);
double norm(const vector& a);
/// a + factor b
vector plus(vector a, double factor, const vector& b);
vector times(double factor, const vector& a);
/// |a - reference| / |reference|
double distance(const vector& a, const vector& reference);

/// The x with sum_j columns[j] x[j] = b, for a Hermitian positive definite matrix.
vector solve_dense(std::vector<vector> columns, vector b);

/// A data set with answers that another program computed.
struct reference {
  acquisition scan;
  vector truth;
  vector kspace;
  vector forward;  ///< A truth
  vector adjoint;  ///< A^H kspace
  vector normal;   ///< A^H W A truth
};

/// Reads "tiny2d" or "tiny3d". Skips the test where there are no data sets.
reference read_reference(const std::string& name);

}  // namespace mri_oracle
