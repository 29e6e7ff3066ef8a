#include "search/sections.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "program/recheck.hpp"

namespace curiopt {
namespace {

// Splits each section by a key of its ranks. Sections stay numbered by their first rank.
void split(std::vector<int>& sectionOf, auto keyOf) {
  std::map<std::pair<int, double>, int> numbers;
  for (Rank rank{0}; rank < count(sectionOf); ++rank) {
    sectionOf[rank] = numbers.try_emplace({sectionOf[rank], keyOf(rank)}, count(numbers)).first->second;
  }
}

}  // namespace

void Sections::divide(const Program& program, Layout layout) {
  const std::vector<RankSet>& sets = program.matrix->rankSets;
  sectionOf_.assign(program.k, 0);
  if (layout == Layout::Ranks && program.hasWindows()) {
    std::iota(sectionOf_.begin(), sectionOf_.end(), 0);
  } else if (layout != Layout::WholeList) {
    if (layout == Layout::Ranks && !program.discount.empty()) split(sectionOf_, [&](Rank rank) { return program.discount[rank]; });
    std::vector<char> done(sets.size());
    for (const Row& row : program.rows) {
      if (row.ranks < 0 || program.isOff(row) || std::exchange(done[row.ranks], 1) != 0) continue;
      split(sectionOf_, [&](Rank rank) { return program.covers(row, rank) ? 1.0 : 0.0; });
    }
  }
  ranks_.resize(std::ranges::max(sectionOf_) + 1);
  for (std::vector<Rank>& own : ranks_) own.clear();
  for (Rank rank{0}; rank < program.k; ++rank) ranks_[of(rank)].push_back(rank);
  overlaps_.assign(sets.size() * size(), 0);
  overhangs_.assign(sets.size(), 0);
  for (int set = 0; set < count(sets); ++set) {
    for (Rank rank{0}; rank < program.k; ++rank) overlaps_[set * size() + of(rank)] += sets[set].holds[rank];
    for (int section = 0; section < size(); ++section) {
      if (overlap(set, section) > 0) overhangs_[set] += count(ranks(section)) - overlap(set, section);
    }
  }
  required_.assign(layout == Layout::WholeList ? 0 : size(), {});
  for (RowId id{0}; id < program.rowCount() && layout != Layout::WholeList; ++id) {
    const Row& row = program.rows[id];
    if (row.ranks < 0 || !program.isHard(row) || !program.shape(id).whole) continue;
    const double least = program.shape(id).least, places = program.ranksOf(row).size;
    for (int section = 0; section < size() && least < 0 && row.limit < least * (places - 1) - 0.5; ++section) {
      if (overlap(row.ranks, section) == count(ranks(section))) required_[section].push_back(id);
    }
  }
}

bool Sections::tile(int first, int width) const {
  for (Rank rank{first}; rank < first + width; ++rank) {
    if (ranks(of(rank)).front() < first || ranks(of(rank)).back() >= first + width) return false;
  }
  return true;
}

bool Sections::admits(const Program& program, Cell cell) const {
  const std::span<const Membership> own = program.memberships(cell.item);
  for (const RowId id : required_[cell.section]) {
    if (!std::ranges::binary_search(own, id, std::less<int>{}, &Membership::row)) return false;
  }
  return std::ranges::none_of(own, [&](Membership membership) {
    const auto [id, coefficient] = membership;
    const Row& row = program.rows[id];
    if (!program.isHard(row)) return false;
    const int size = count(ranks(cell.section)), inside = row.ranks < 0 ? size : overlap(row.ranks, cell.section);
    const bool tooMuch = program.shape(id).least >= 0 && coefficient * (1 - 2 * kTolerance) > row.limit;
    const bool neededElsewhere = program.needsItem(id);
    return (tooMuch && inside == size) || (neededElsewhere && inside == 0);
  });
}

void Columns::index(int items) {
  starts.assign(items + 1, 0);
  for (int variable = 0, end = count(cells); variable < end; ++variable) starts[cells[variable].item + 1] = variable + 1;
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), [](int a, int b) { return std::max(a, b); });
  takenIn.assign(items, -1);
  for (const Cell& cell : taken) takenIn[cell.item] = cell.section;
}

}  // namespace curiopt
