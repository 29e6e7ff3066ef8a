// The items that are nearly alike, as groups of which a list may hold one each.
//
// Items are joined where their cosine is above a threshold. A row for each edge would be thousands of weak rows, so
// the edges are covered by cliques, greedily (Kellerman, 1973): a list has no edge exactly if it has at most one
// item of each clique.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "policy/requests.hpp"

namespace curiopt {

// Time and memory grow with the square of this.
inline constexpr int kMostNearItems = 10'000;

class NearGraph {
 public:
  // The positions of the embedding from `first` to `last`. Its scales are not read.
  NearGraph(const Embedding& embedding, std::int64_t first, std::int64_t last, double threshold);

  // For each item, the numbers of its groups. With `cliques` those cover the edges, and else each is one edge.
  [[nodiscard]] std::vector<std::vector<std::int32_t>> groups(bool cliques) const;

 private:
  void joinByVectors(const Embedding& embedding, std::span<const std::int64_t> rows, double threshold);
  void joinByTags(const Groups& tags, std::span<const std::int64_t> spans, double threshold);
  // Joins the item to each earlier one whose cosine with it is above the threshold.
  void join(int item, std::span<const double> cosines, double threshold);

  int size_ = 0;
  std::size_t words_ = 0;
  std::vector<std::uint64_t> edges_;  // A row of bits for each item.
};

}  // namespace curiopt
