// Prefix sums and totals on either side. They are not CUB's, as those of floating-point numbers vary from run
// to run, and as every user of <residua/sparse.cuh> would wait for its headers to be parsed.
#pragma once

#include <cstddef>
#include <cuda/std/span>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail::amg {

inline constexpr std::size_t scan_chunk = 32;

template <class V>
struct sum_chunk {
  const V* values;
  std::size_t count;
  V* sums;

  RESIDUA_HOST_DEVICE void operator()(std::size_t chunk) const {
    V sum{};
    for (std::size_t i = chunk * scan_chunk; i < min_of(count, (chunk + 1) * scan_chunk); ++i)
      sum += values[i];
    sums[chunk] = sum;
  }
};

template <class V>
struct scan_chunk_from {
  V* values;
  std::size_t count;
  const V* starts;  ///< Null where there is one chunk.

  RESIDUA_HOST_DEVICE void operator()(std::size_t chunk) const {
    V sum = starts ? starts[chunk] : V{};
    const std::size_t end = min_of(count, (chunk + 1) * scan_chunk);
    for (std::size_t i = chunk * scan_chunk; i < end; ++i) {
      const V value = values[i];
      values[i] = sum;
      sum += value;
    }
    if (end == count) values[count] = sum;
  }
};

template <class V, class Side>
void enqueue_scan(V* values, std::size_t count, V* spare, const Side& side) {  // NOLINT(misc-no-recursion)
  const auto chunks = max_of<std::size_t>(1, ceil_div(count, scan_chunk));
  if (chunks > 1) {
    for_each_index(side, chunks, sum_chunk<V>{values, count, spare});
    enqueue_scan(spare, chunks, spare + chunks + 1, side);
  }
  for_each_index(side, chunks, scan_chunk_from<V>{values, count, chunks > 1 ? spare : nullptr});
}

template <class V, class Side>
V fetch(const V* value, const Side& side) {
  V copy{};
  copy_and_wait(&copy, value, 1, side);
  return copy;
}

/// Replaces each of `count` values by the sum of those before it. The total follows them, and is returned.
template <class V, class Side>
V scan(V* values, std::size_t count, const Side& side) {
  const buffer<V> spare(count / (scan_chunk - 1) + 32, side);  // A geometric series, and two for each round.
  enqueue_scan(values, count, spare.data(), side);
  return fetch(values + count, side);
}

template <class Term>
struct store_term {
  Term term;
  double* terms;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { terms[i] = term(i); }
};

/// The sum of `term(i)`, in an order that is the same on both sides.
template <class Term, class Side>
double sum_over(std::size_t count, const Term& term, const Side& side) {
  const buffer<double> terms(count + 1, side);
  for_each_index(side, count, store_term<Term>{term, terms.data()});
  return scan(terms.data(), count, side);
}

template <class V>
struct fill_with {
  V* values;
  V value;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { values[i] = value; }
};

template <class V, class Side>
buffer<V> filled(std::size_t count, V value, const Side& side) {
  buffer<V> values(count, side);
  for_each_index(side, count, fill_with<V>{values.data(), value});
  return values;
}

}  // namespace residua::detail::amg
