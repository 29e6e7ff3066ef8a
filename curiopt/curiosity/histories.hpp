// The passes over a log: grouping it by user, each event's novelty, and what is remembered at its end.
#pragma once

#include <numeric>
#include <tuple>

#include "curiopt/curiosity/memory.hpp"

namespace curiopt {

// User n has the events from `offsets[n]` up to `offsets[n + 1]`, in the order of their times.
struct Histories {
  Ints offsets;
  Codes item;
  Ints time;
};

// A counting sort into `itemOut` and `timeOut`. Returns the users' offsets.
inline std::vector<Int> groupEvents(Codes user, Codes item, Ints time, std::uint32_t users, Array<Code> itemOut,
                                    Array<Int> timeOut) {
  std::vector<Int> offsets(Int{users} + 1);
  // This is each user's count, then their next free place, and so at last their end.
  const Array<Int> next = Array<Int>(offsets).slice(1, std::ssize(offsets));
  for (const Code owner : user) ++next[owner];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Int{0});
  Pacer pacer;
  for (Int event = 0; event < user.size(); ++event) {
    const Int place = next[user[event]]++;
    itemOut[place] = item[event];
    timeOut[place] = time[event];
    pacer.spend(1);
  }
  return offsets;
}

// Goes through histories with a running count of each key's plays. The counts are 0 between users.
class Replayer {
 public:
  explicit Replayer(std::uint32_t keyCount) : plays_(keyCount) {}

  // An event's history is its user's earlier events from its `cutoff` on, and only the last `limit` of them. Each
  // event enters the counts once and leaves them once, so the cost is linear whatever the window.
  std::vector<double> novelty(const Histories& histories, Matrix<const Code> keys, const Rates& rates, Ints cutoff,
                              Int limit) {
    const auto& [offsets, item, time] = histories;
    const Array<Plays> plays(plays_);
    std::vector<double> novelty(item.size());
    Pacer pacer;
    require(limit > 0);
    for (Int user = 0; user + 1 < offsets.size(); ++user) {
      Int tail = offsets[user], head = tail;  // The history lies between them.
      for (Int event = offsets[user]; event < offsets[user + 1]; ++event) {
        const Int now = time[event];
        for (; time[head] < now; ++head) {
          forKeys(keys[item[head]], [&](Code key) { plays[key] = {plays[key].count + 1, histories.time[head]}; });
        }
        while (tail < head &&
               (time[tail] < cutoff[event] || (head - tail > limit && time[tail] < time[head - limit]))) {
          forKeys(keys[item[tail++]], [&](Code key) { --plays[key].count; });
        }
        const auto strangeness = [&](int place, Code key) { return plays[key].at(now, place, rates); };
        novelty[event] = noveltyOf(keys[item[event]], rates, strangeness).novelty;
        pacer.spend(kKeys);
      }
      for (; tail < head; ++tail) forKeys(keys[item[tail]], [&](Code key) { plays[key].count = 0; });
    }
    return novelty;
  }

  // The fields of a `Memory`. Only plays from the user's `cutoff` on are counted, but every key ever met has a slot,
  // which tells that an item was seen.
  auto remember(const Histories& histories, Matrix<const Code> keys, Ints cutoff, bool traced) {
    const Array<Plays> plays(plays_);
    std::vector<Int> tables{0}, last, traceStarts(traced ? 1 : 0), traces;
    std::vector<Code> slots, counts, met;
    for (Int user = 0; user + 1 < histories.offsets.size(); ++user) {
      const Codes item = histories.item.part(histories.offsets, user);
      const Ints time = histories.time.part(histories.offsets, user);
      met.clear();
      for (Int event = 0; event < item.size(); ++event) {
        forKeys(keys[item[event]], [&](Code key) {
          if (plays[key].count == 0) met.push_back(key);  // So the count is kept one too high.
          plays[key] = {std::max<Int>(plays[key].count, 1) + (time[event] >= cutoff[user] ? 1 : 0), time[event]};
        });
      }
      const Int low = tables.back(), high = tables.emplace_back(low + std::ssize(met) * 3 / 2 + 1);
      slots.resize(high, kVacant);
      counts.resize(high);
      last.resize(high);
      const Array<Code> table = Array<Code>(slots).slice(low, high);
      for (const Code key : met) {
        const Int slot = low + slotOf(key, table);
        slots[slot] = key;
        counts[slot] = static_cast<Code>(std::exchange(plays[key].count, 0) - 1);
        last[slot] = plays[key].last;
      }
      if (!traced) continue;
      // As in a counting sort, the entry after a slot's moves from where its trace starts to where it ends.
      for (Int slot = low; slot < high; ++slot) {
        traceStarts.push_back(std::ssize(traces));
        traces.resize(traces.size() + counts[slot]);
      }
      for (Int event = 0; event < item.size(); ++event) {
        if (time[event] < cutoff[user]) continue;
        forKeys(keys[item[event]],
                [&](Code key) { Array<Int>{traces}[traceStarts[low + slotOf(key, table) + 1]++] = time[event]; });
      }
    }
    return std::tuple(std::move(tables), std::move(slots), std::move(counts), std::move(last), std::move(traceStarts),
                      std::move(traces));
  }

 private:
  static void forKeys(Codes keys, const auto& use) {
    for (const Code key : keys.slice(0, kKeys)) {
      if (key >= 0) use(key);
    }
  }

  std::vector<Plays> plays_;
};

}  // namespace curiopt
