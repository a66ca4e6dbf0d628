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

struct factor_form {
  int segments = 0;          // That it uses.
  bool has_weights = false;  // Those of `vector_name::weight`.
};

// What a factorisation leaves for later calls. Zeroed memory has no factor.
struct factor_state {
  factor_form form;
  fault failure;
  fault unsettled;  // Why the solve did not find which limits bind, if it did not.
  bool has_terminal_rows = false;

  // NOLINTNEXTLINE(readability-non-const-parameter): the state is written through it.
  static RESIDUA_HOST_DEVICE factor_state& in(double* storage) {
    return *reinterpret_cast<factor_state*>(storage);
  }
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

  [[nodiscard]] RESIDUA_HOST_DEVICE matrix<Storage> Bt() const { return Wt.block(0, 0, B.columns, B.rows); }
  [[nodiscard]] RESIDUA_HOST_DEVICE matrix<Storage> At() const {
    return Wt.block(B.columns, 0, B.rows, B.rows);
  }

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
struct workspace {
  using storage = typename Group::storage;
  using dense = matrix<storage>;

  // Calls work(copy). On the GPU the copy's type has the sizes of small knots.
  template <class Work>
  RESIDUA_HOST_DEVICE void with_fixed_sizes(Work work) const {
    group.with_fixed_sizes([&](auto fixed) { work(workspace<decltype(fixed)>{fixed, form}); });
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE dimensions given() const { return group.where().given; }
  [[nodiscard, gnu::always_inline]] RESIDUA_HOST_DEVICE layout size() const {
    layout known = group.where().size;
    known.grain = storage::grain;
    if (Group::states > 0) known.n = Group::states;
    if (Group::inputs > 0) known.m = Group::inputs;
    return known;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE int knots() const { return size().knots; }

  [[gnu::always_inline]] RESIDUA_HOST_DEVICE knot_vector operator[](vector_name name) const {
    const int index = static_cast<int>(name), length = size().vector();
    return {index < lasting_vectors ? group.where().storage + (header_elements + index * length)
                                    : group.where().passing + (index - lasting_vectors) * length,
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
    return stage<storage>::in(matrices_at(k) + size().factor(), size(), given().m);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* segment_memory(int segment) const {
    return matrices_at(0) + size().matrices() + static_cast<std::size_t>(segment) * size().segment();
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* limit_memory() const { return segment_memory(size().segments); }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* scratch(int segment) const {
    return group.where().scratch + group.scratch_of(segment) * size().scratch();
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

  [[nodiscard]] RESIDUA_HOST_DEVICE double* matrices_at(int k) const {
    return group.where().knots + static_cast<std::size_t>(k) * size().knot();
  }

  Group group;
  factor_form form{};
};

}  // namespace residua::control::detail
