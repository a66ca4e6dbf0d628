// Messages between the blocks of a cooperative grid, through global memory.
//
// A flag behind a fence costs three trips to the L2 cache. Here each word shows by itself whether it has
// arrived, so a message costs one, and orders nothing else. All bytes start out as 0xff.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <residua/block/detail/simt/vec.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::batched::detail {

// Two words of 4 or 8 bytes, each of which is read and written whole, past the L1 cache.
template <class Word>
using word_pair = block::detail::vec<Word, 2>;

template <class Word>
RESIDUA_DEVICE word_pair<Word> load_relaxed(const word_pair<Word>* place) {
#ifdef __CUDA_ARCH__
  word_pair<Word> pair;
  if constexpr (sizeof(Word) == 8) {
    asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
                 : "=l"(pair.element[0]), "=l"(pair.element[1])
                 : "l"(place));
  } else {
    asm volatile("ld.relaxed.gpu.global.v2.b32 {%0, %1}, [%2];"
                 : "=r"(pair.element[0]), "=r"(pair.element[1])
                 : "l"(place));
  }
  return pair;
#else
  word_pair<Word> pair;
  memcpy(&pair, place, sizeof pair);
  return pair;
#endif
}

template <class Word>
RESIDUA_DEVICE void store_relaxed(word_pair<Word>* place, const word_pair<Word>& pair) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Word) == 8) {
    asm volatile("st.relaxed.gpu.v2.b64 [%0], {%1, %2};" ::"l"(place), "l"(pair.element[0]),
                 "l"(pair.element[1])
                 : "memory");
  } else {
    asm volatile("st.relaxed.gpu.v2.b32 [%0], {%1, %2};" ::"l"(place), "r"(pair.element[0]),
                 "r"(pair.element[1])
                 : "memory");
  }
#else
  memcpy(place, &pair, sizeof pair);
#endif
}

// Loads from each place that is not null until all have arrived. The others keep `pairs` as it was, which
// must count as arrived. A word has arrived if its top 32 bits, less `least`, are at most `range`.
template <class Word, int Count>
RESIDUA_DEVICE void poll(word_pair<Word> (&pairs)[Count], word_pair<Word>* const (&places)[Count],
                         std::uint32_t least, std::uint32_t range) {
  for (;;) {
    RESIDUA_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (places[i] != nullptr) pairs[i] = load_relaxed(places[i]);
    }
    // From the last load back, or ptxas waits for each before it starts the next.
    std::uint32_t worst = 0;
    RESIDUA_UNROLL
    for (int i = 2 * Count - 1; i >= 0; --i) {
      const auto top = static_cast<std::uint32_t>(pairs[i / 2].element[i % 2] >> (8 * sizeof(Word) - 32));
      worst = residua::detail::opaque(residua::detail::max_of(worst, top - least));
    }
    if (worst <= range) return;
#ifndef __CUDA_ARCH__
    __nanosleep(0);
#endif
  }
}

// A value of up to 8 bytes, for any number of readers. Each half travels with a stamp, which must differ from
// that of the letter before it in the same place.
struct letter {
  word_pair<std::uint64_t> words;

  template <class Value>
  RESIDUA_DEVICE void send(Value value, std::uint32_t stamp) {
    std::uint32_t halves[2] = {};
    memcpy(halves, &value, sizeof value);
    const std::uint64_t high = std::uint64_t{stamp} << 32;
    store_relaxed(&words, {{high | halves[0], high | halves[1]}});
  }

  // A null letter gives zero.
  template <class Value, int Count>
  static RESIDUA_DEVICE void receive(Value (&values)[Count], letter* const (&letters)[Count],
                                     std::uint32_t stamp) {
    word_pair<std::uint64_t>* places[Count];
    word_pair<std::uint64_t> pairs[Count];
    RESIDUA_UNROLL
    for (int i = 0; i < Count; ++i) {
      places[i] = reinterpret_cast<word_pair<std::uint64_t>*>(letters[i]);
      pairs[i] = {{std::uint64_t{stamp} << 32, std::uint64_t{stamp} << 32}};
    }
    poll(pairs, places, stamp, 0);
    RESIDUA_UNROLL
    for (int i = 0; i < Count; ++i) {
      const std::uint32_t halves[] = {static_cast<std::uint32_t>(pairs[i].element[0]),
                                      static_cast<std::uint32_t>(pairs[i].element[1])};
      memcpy(&values[i], halves, sizeof(Value));
    }
  }
};

// A fragment of a tile has one reader, and is sent at most once in a launch. It needs no stamp: an empty
// place holds a NaN that is never sent, whose top 32 bits are ones, and the reader empties it again.
template <class F>
using word_of = std::conditional_t<sizeof(F) == 8, std::uint64_t, std::uint32_t>;

template <class F>
RESIDUA_DEVICE void send_fragment(block::detail::vec<F, 2>* place, const block::detail::vec<F, 2>& value) {
  constexpr int halves = sizeof(F) / sizeof(std::uint32_t);
  std::uint32_t bits[2][halves];
  memcpy(bits, &value, sizeof bits);
  RESIDUA_UNROLL
  for (auto& number : bits) number[halves - 1] = residua::detail::min_of(number[halves - 1], UINT32_MAX - 1);
  word_pair<word_of<F>> pair;
  memcpy(&pair, bits, sizeof pair);
  store_relaxed(reinterpret_cast<word_pair<word_of<F>>*>(place), pair);
}

// A null place gives zero.
template <class F, int Count>
RESIDUA_DEVICE void receive_fragments(block::detail::vec<F, 2> (&values)[Count],
                                      block::detail::vec<F, 2>* const (&sources)[Count]) {
  using word = word_of<F>;
  word_pair<word>* places[Count];
  word_pair<word> pairs[Count] = {};
  RESIDUA_UNROLL
  for (int i = 0; i < Count; ++i) places[i] = reinterpret_cast<word_pair<word>*>(sources[i]);
  poll(pairs, places, 0, UINT32_MAX - 1);
  RESIDUA_UNROLL
  for (int i = 0; i < Count; ++i) {
    memcpy(&values[i], &pairs[i], sizeof values[i]);
    if (places[i] != nullptr) store_relaxed(places[i], {{~word{0}, ~word{0}}});
  }
}

}  // namespace residua::batched::detail
