// One member's memory, by name. The unknowns of a knot are z = [u; x].
#pragma once

#include <cstddef>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/control/detail/layout.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::control::detail {

// A failure and its knot, or none. As a tally it keeps the failure that is the first to mend.
struct fault {
  solve_status status = solve_status::unset;
  int knot = no_knot;

  RESIDUA_HOST_DEVICE explicit operator bool() const { return status != solve_status::unset; }
  RESIDUA_HOST_DEVICE fault operator+(const fault& other) const {
    if (!*this || !other) return other ? other : *this;
    return status < other.status || (status == other.status && knot <= other.knot) ? *this : other;
  }
  RESIDUA_HOST_DEVICE void note(bool happened, solve_status cause, int where) {
    if (happened) *this = *this + fault{cause, where};
  }
};

// Tallies.
struct largest {
  double value = 0;
  RESIDUA_HOST_DEVICE largest operator+(const largest& other) const { return {worst_of(value, other.value)}; }
  RESIDUA_HOST_DEVICE void note(double other) { value = worst_of(value, other); }
};

// What a factorisation leaves for later calls. Zeroed memory has no factor.
struct factor_state {
  fault failure;
  fault unsettled;           // Why the solve did not find which limits bind, if it did not.
  int segments = 0;          // That it used.
  bool has_weights = false;  // Those of `vector_name::weight`.
  bool has_terminal_rows = false;
};
static_assert(sizeof(factor_state) <= header_elements * sizeof(double));

struct knot_vector {
  double* data;
  layout size;

  [[nodiscard]] RESIDUA_HOST_DEVICE double* z(int k) const { return data + k * size.record(); }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* u(int k) const { return z(k); }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* x(int k) const { return z(k) + size.m; }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* rows(int k) const { return z(k) + size.w(); }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* costate(int k) const { return z(k) + size.values(); }
  RESIDUA_HOST_DEVICE double& operator[](int at) const { return data[at]; }
};

// The data of a knot. A name that ends in t is a transpose.
template <class Storage>
struct stage {
  matrix<Storage> Wt;  // W = [B A]
  matrix<Storage> B;
  matrix<Storage> H;   // [R M; M' Q]
  matrix<Storage> Et;  // E = [D C]
  int inputs;          // Without the padding.

  [[gnu::always_inline]] static RESIDUA_HOST_DEVICE stage in(double* memory, const layout& size, int inputs) {
    const auto Wt = matrix<Storage>::in(memory, size.w(), size.n);
    const auto B = matrix<Storage>::in(Wt.end(), size.n, size.m);
    const auto H = matrix<Storage>::in(B.end(), size.w(), size.w());
    return {Wt, B, H, matrix<Storage>::in(H.end(), size.w(), size.rows), inputs};
  }
};

// What the Riccati recursion finds at a knot.
template <class Storage>
struct stage_factor {
  matrix<Storage> P;   // The Hessian of the cost-to-go.
  matrix<Storage> Ft;  // F = A + B K, the closed loop.
  matrix<Storage> Kt;  // u = K x
  matrix<Storage> Z;   // G^-T, where G G' = R + B'PB

  [[gnu::always_inline]] static RESIDUA_HOST_DEVICE stage_factor in(double* memory, const layout& size) {
    const auto P = matrix<Storage>::in(memory, size.n, size.n);
    const auto Ft = matrix<Storage>::in(P.end(), size.n, size.n);
    const auto Kt = matrix<Storage>::in(Ft.end(), size.n, size.m);
    return {P, Ft, Kt, matrix<Storage>::in(Kt.end(), size.m, size.m)};
  }
};

// Each thread has its own copy of this object, and all change theirs alike. Left to itself, g++ calls the
// accessors, at a tenth of the time.
template <class Group>
class workspace {
 public:
  using storage = typename Group::storage;
  using dense = matrix<storage>;

  // The passing vectors lie in `memory` too, unless they are given a place.
  RESIDUA_HOST_DEVICE workspace(Group threads, dimensions size, int segments, double* memory, double* scratch,
                                double* passing = nullptr)  // NOLINT(readability-non-const-parameter)
      : group(threads),
        given_(size),
        segments_(segments),
        memory_(memory),
        scratch_(scratch),
        passing_(passing != nullptr ? passing
                                    : memory + (header_elements + lasting_vectors * this->size().vector())) {}

  // Calls work(copy). On the GPU the copy lies in registers, and for small knots its type has their sizes.
  template <class Work>
  RESIDUA_HOST_DEVICE void with_fixed_sizes(Work work) const {
    group.with_fixed_sizes(size(), [&](auto fixed) { work(workspace<decltype(fixed)>(fixed, *this)); });
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE dimensions given() const {
    return {opaque(given_.n), opaque(given_.m), opaque(given_.rows), opaque(given_.knots)};
  }
  [[nodiscard, gnu::always_inline]] RESIDUA_HOST_DEVICE layout size() const {
    const int n = Group::states > 0 ? Group::states : given_.n,
              m = Group::inputs > 0 ? Group::inputs : given_.m;
    // Or all that follows from the sizes is computed once for the whole solve, and then spilt.
    return layout::of({n, m, opaque(given_.rows), opaque(given_.knots)}, storage::grain, segments_);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE int knots() const { return given_.knots; }

  [[nodiscard]] RESIDUA_HOST_DEVICE factor_state& saved_state() const {
    return *reinterpret_cast<factor_state*>(memory_);
  }
  [[gnu::always_inline]] RESIDUA_HOST_DEVICE knot_vector operator[](vector_name name) const {
    const int index = static_cast<int>(name), length = size().vector();
    return {index < lasting_vectors ? memory_ + (header_elements + index * length)
                                    : passing_ + (index - lasting_vectors) * length,
            size()};
  }
  // Only P exists at k = knots.
  [[nodiscard, gnu::always_inline]] RESIDUA_HOST_DEVICE stage_factor<storage> factor_at(int k) const {
    return stage_factor<storage>::in(matrices_at(k), size());
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE dense cost_to_go(int k) const {
    return dense::in(matrices_at(k), size().n, size().n);
  }
  [[nodiscard, gnu::always_inline]] RESIDUA_HOST_DEVICE stage<storage> stage_at(int k) const {
    return stage<storage>::in(matrices_at(k) + size().factor(), size(), given_.m);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* segment_memory(int segment) const {
    return matrices_at(0) + size().matrices() + static_cast<std::size_t>(segment) * size().segment();
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* limit_memory() const { return segment_memory(segments_); }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* scratch(int segment) const {
    return scratch_ + group.scratch_of(segment) * size().scratch();
  }

  // Calls visit(at) for every entry of a vector.
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_entry(Visit visit) const {
    group.for_each(knots() * size().record(), visit);
  }
  RESIDUA_HOST_DEVICE void copy(vector_name to, vector_name from) const {
    const knot_vector target = (*this)[to], source = (*this)[from];
    for_each_entry([&](int at) { target[at] = source[at]; });
  }
  RESIDUA_HOST_DEVICE void clear(vector_name name) const {
    const knot_vector target = (*this)[name];
    for_each_entry([&](int at) { target[at] = 0; });
  }

  // With the record after the last knot. The padding stays zero from here on.
  RESIDUA_HOST_DEVICE void clear_all(vector_name first, int count) const {
    double* const data = (*this)[first].data;
    group.for_each(count * size().vector() / 4, [&](int i) {
      RESIDUA_UNROLL
      for (int part = 0; part < 4; ++part) data[part * (count * size().vector() / 4) + i] = 0;
    });
  }

  Group group;
  factor_state state{};

 private:
  template <class Other>
  friend class workspace;

  template <class Other>
  RESIDUA_HOST_DEVICE workspace(Group threads, const workspace<Other>& from)
      : group(threads),
        state(from.state),
        given_(from.given_),
        segments_(from.segments_),
        memory_(from.memory_),
        scratch_(from.scratch_),
        passing_(from.passing_) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE double* matrices_at(int k) const {
    return memory_ + (header_elements + size().vectors()) + static_cast<std::size_t>(k) * size().knot();
  }

  dimensions given_;
  int segments_;
  double* memory_;
  double* scratch_;
  double* passing_;
};

}  // namespace residua::control::detail
