// What each user remembers after their last event, laid out so that scoring never reads their history.
#pragma once

#include <algorithm>

#include "curiopt/curiosity/novelty.hpp"
#include "curiopt/data/running.hpp"

namespace curiopt {

inline constexpr Code kVacant = -1;

// The slot at which the search for a key begins, in a hash table of this size.
inline Int homeOf(Code key, Int size) {
  const std::uint64_t hash = static_cast<std::uint32_t>(static_cast<std::uint32_t>(key) * 2654435769U);
  return static_cast<Int>(hash * static_cast<std::uint64_t>(size) >> 32);
}

// The slot that holds the key, or the vacant one where it belongs. Every table has a vacancy.
inline Int slotOf(Code key, const auto& table) {
  Int slot = homeOf(key, table.size());
  for (Int tried = 0; table[slot] != key && table[slot] != kVacant; ++tried) {
    require(tried < table.size());
    slot = slot + 1 < table.size() ? slot + 1 : 0;
  }
  return slot;
}

// The fields are those of `Memory` in block.py.
struct Memory {
  Ints tables;
  Codes keys, plays;
  Ints last, traceStarts, traces;
};

// One user of a memory, at the time `at`, when plays count from `cutoff` on.
struct Visit {
  Int user, at, cutoff;
  double alpha, beta;
};

// Where the scores go: rows for novelty and curiousness, and perhaps for frequency, recency and dissimilarity.
struct Scores {
  Matrix<double> rows;
  Array<bool> seen;
};

class Scorer {
 public:
  // `keys` has a row for each item.
  Scorer(const Memory& memory, Matrix<const Code> keys, const Rates& rates, const Visit& visit)
      : memory_(memory),
        keys_(keys),
        rates_(rates),
        visit_(visit),
        table_(memory.keys.part(memory.tables, visit.user)),
        first_(memory.tables[visit.user]) {
    recalledKeys_.fill(kVacant);
  }

  // The items, of which -1 is unknown, go to the columns from `first` on.
  void score(Codes items, const Scores& scores, Int first) {
    const auto row = [&](Int which) { return scores.rows[which].slice(first, first + items.size()); };
    const Array<double> novelty = row(0);
    // A request's memory is seldom in the cache. Asking for all of it first overlaps the waits.
    for (const Code item : items) prefetch(keysOf(item).begin());
    for (const Code item : items) {
      for (const Code key : keysOf(item)) {
        if (key < 0) continue;
        const Int slot = first_ + homeOf(key, table_.size());
        prefetch(&memory_.keys[slot]);
        prefetch(&memory_.plays[slot]);
        prefetch(&memory_.last[slot]);
      }
    }
    for (Int n = 0; n < items.size(); ++n) {
      bool seen = false;
      const Novelty terms = noveltyOf(keysOf(items[n]), rates_, [&](int place, Code key) {
        if (place != kItem) return recall(key, place);
        const Int slot = slotOf(key, table_);
        seen = table_[slot] == key;
        return read(slot, place);
      });
      scores.seen[first + n] = seen;
      novelty[n] = terms.novelty;
      if (scores.rows.height() == 2) continue;
      row(2)[n] = terms.frequency;
      row(3)[n] = terms.recency;
      row(4)[n] = terms.dissimilarity;
    }
    fillCuriousness(
        novelty.begin(), [curve = std::pair(visit_.alpha, visit_.beta)](Int /*n*/) { return curve; }, row(1));
  }

 private:
  static constexpr int kRecalled = 256;

  [[nodiscard]] Codes keysOf(Code item) const {
    static constexpr std::array<Code, kKeys> kNoKeys{-1, -1, -1, -1, -1, -1, -1, -1};
    return item < 0 ? Codes(kNoKeys.data(), kKeys) : keys_[item].slice(0, kKeys);
  }

  [[nodiscard]] Strangeness read(Int slot, int place) const {
    if (table_[slot] == kVacant) return {};
    slot += first_;
    Plays plays{memory_.plays[slot], memory_.last[slot]};
    if (memory_.traceStarts.size() > 0) {
      const Ints trace = memory_.traces.part(memory_.traceStarts, slot);
      plays.count = trace.end() - std::ranges::lower_bound(trace, visit_.cutoff);
    }
    return plays.at(visit_.at, place, rates_);
  }

  // Candidates share artists and tags, so what was read of one is kept until another key takes its place.
  Strangeness recall(Code key, int place) {
    const Int at = key % kRecalled;
    if (recalledKeys_[at] != key) {
      recalledKeys_[at] = key;
      recalled_[at] = read(slotOf(key, table_), place);
    }
    return recalled_[at];
  }

  Memory memory_;
  Matrix<const Code> keys_;
  Rates rates_;
  Visit visit_;
  Codes table_;
  Int first_;  // The table's first slot in the memory.
  std::array<Code, kRecalled> recalledKeys_{};
  std::array<Strangeness, kRecalled> recalled_;
};

inline void scoreUser(const Memory& memory, Matrix<const Code> keys, const Rates& rates, const Visit& visit,
                      Codes items, const Scores& scores) {
  Scorer(memory, keys, rates, visit).score(items, scores, 0);
}

struct Visits {
  Ints user, at, cutoff;
  Floats alpha, beta;
};

// Visit n has the items from `starts[n]` up to `starts[n + 1]`.
inline void scoreUsers(const Memory& memory, Matrix<const Code> keys, const Rates& rates, const Visits& visits,
                       Codes items, Ints starts, const Scores& scores) {
  Pacer pacer;
  for (Int n = 0; n < visits.user.size(); ++n) {
    const Visit visit{visits.user[n], visits.at[n], visits.cutoff[n], visits.alpha[n], visits.beta[n]};
    Scorer(memory, keys, rates, visit).score(items.part(starts, n), scores, starts[n]);
    pacer.spend(kKeys * (starts[n + 1] - starts[n]));
  }
}

}  // namespace curiopt
