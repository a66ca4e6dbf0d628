// Prefix sums and reductions on either side. They are not CUB's, as those of floating-point numbers vary from
// run to run, and as every user of <residua/sparse.cuh> would wait for its headers to be parsed.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail::amg {

inline constexpr std::size_t scan_chunk = 32;

enum class reduction : std::uint8_t { sum, maximum };

template <class V>
struct element_of {
  const V* values;

  RESIDUA_HOST_DEVICE V operator()(std::size_t i) const { return values[i]; }
};

template <class V, class Term>
struct reduce_chunk {
  reduction kind;
  Term term;
  std::size_t count;
  V* results;

  RESIDUA_HOST_DEVICE void operator()(std::size_t chunk) const {
    V result{};
    for (std::size_t i = chunk * scan_chunk; i < min_of(count, (chunk + 1) * scan_chunk); ++i) {
      const V value = term(i);
      result = kind == reduction::sum ? result + value : max_of(result, value);
    }
    results[chunk] = result;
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
    for_each_index(side, chunks, reduce_chunk<V, element_of<V>>{reduction::sum, {values}, count, spare});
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

/// Room for the chunks' results in all rounds: a geometric series, and two more for each round.
inline std::size_t room_for_rounds(std::size_t count) { return count / (scan_chunk - 1) + 32; }

/// Replaces each of `count` values by the sum of those before it. The total follows them, and is returned.
template <class V, class Side>
V scan(V* values, std::size_t count, const Side& side) {
  const buffer<V> spare(room_for_rounds(count), side);
  enqueue_scan(values, count, spare.data(), side);
  return fetch(values + count, side);
}

/// The sum or maximum of 0 and each `term(i)`, in an order that is the same on both sides. There must be one.
template <class Term, class Side>
double reduce(reduction kind, std::size_t count, const Term& term, const Side& side) {
  const buffer<double> rounds(room_for_rounds(count), side);
  double* last = rounds.data();
  std::size_t left = ceil_div(count, scan_chunk);
  for_each_index(side, left, reduce_chunk<double, Term>{kind, term, count, last});
  for (; left > 1; left = ceil_div(left, scan_chunk)) {
    for_each_index(side, ceil_div(left, scan_chunk),
                   reduce_chunk<double, element_of<double>>{kind, {last}, left, last + left});
    last += left;
  }
  return fetch(last, side);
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
