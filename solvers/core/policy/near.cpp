#include "policy/near.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

namespace curiopt {
namespace {

constexpr int kWordBits = 64;
// The cosine of unit vectors with a million entries is within this of the true one. A pair at the threshold is free.
constexpr double kCosineRounding = 1e-10;

constexpr std::uint64_t bitOf(int item) { return std::uint64_t{1} << (item % kWordBits); }

// The first item in both sets, or -1.
int firstOfBoth(std::span<const std::uint64_t> left, const std::uint64_t* right) {
  for (int word = 0; word < count(left); ++word) {
    if (const std::uint64_t both = left[word] & right[word]) return word * kWordBits + std::countr_zero(both);
  }
  return -1;
}

}  // namespace

NearGraph::NearGraph(const Embedding& embedding, std::int64_t first, std::int64_t last, double threshold) {
  const std::int64_t positions = embedding.tags ? std::ssize(embedding.tags->spans) / 2 : std::ssize(embedding.rows);
  require(first >= 0 && first <= last && last <= positions, "the offsets must rise from 0 to the number of items");
  require(last - first <= kMostNearItems, "a user has too many items to compare in pairs");
  size_ = static_cast<int>(last - first);
  words_ = (size_ + kWordBits - 1) / kWordBits;
  edges_.resize(size_ * words_);
  if (embedding.tags) {
    joinByTags(*embedding.tags, embedding.tags->spans.subspan(2 * first, 2 * (last - first)), threshold);
  } else if (embedding.width > 0) {
    joinByVectors(embedding, embedding.rows.subspan(first, size_), threshold);
  }
}

void NearGraph::join(int item, std::span<const double> cosines, double threshold) {
  for (int other = 0; other < item; ++other) {
    if (cosines[other] > threshold + kCosineRounding) {
      edges_[item * words_ + other / kWordBits] |= bitOf(other);
      edges_[other * words_ + item / kWordBits] |= bitOf(item);
    }
  }
}

void NearGraph::joinByVectors(const Embedding& embedding, std::span<const std::int64_t> rows, double threshold) {
  const int stride = loops::padded(embedding.width);
  const std::int64_t height = std::ssize(embedding.matrix) / embedding.width;
  std::vector<double> vectors(static_cast<std::size_t>(size_) * stride), cosines(size_);
  for (int item = 0; item < size_; ++item) {
    const std::int64_t row = rows[item] < 0 ? rows[item] + height : rows[item];
    require(row >= 0 && row < height, "a candidate's vector lies outside the matrix");
    const std::span given = embedding.matrix.subspan(row * embedding.width, embedding.width);
    double* own = &vectors[static_cast<std::size_t>(item) * stride];
    if (!std::isnan(given.front())) std::ranges::copy(given, own);
    loops::multiply(std::span(cosines).first(item), vectors.data(), stride, own, stride);
    join(item, cosines, threshold);
  }
}

void NearGraph::joinByTags(const Groups& tags, std::span<const std::int64_t> spans, double threshold) {
  std::unordered_map<std::int32_t, std::vector<int>> holders;
  std::vector<double> scales(size_), cosines(size_);
  for (int item = 0; item < size_; ++item) {
    const std::int64_t begin = spans[std::size_t{2} * item], end = spans[std::size_t{2} * item + 1];
    require(begin >= 0 && begin <= end && end <= std::ssize(tags.numbers), "a span lies outside the tags");
    if (begin == end) continue;
    scales[item] = 1 / std::sqrt(static_cast<double>(end - begin));
    std::ranges::fill(cosines, 0);
    for (const std::int32_t tag : tags.numbers.subspan(begin, end - begin)) {
      std::vector<int>& earlier = holders[tag];
      for (const int other : earlier) cosines[other] += scales[item] * scales[other];
      earlier.push_back(item);
    }
    join(item, cosines, threshold);
  }
}

std::vector<std::vector<std::int32_t>> NearGraph::groups(bool cliques) const {
  std::vector<std::vector<std::int32_t>> groupsOf(size_);
  // `joinable` are the neighbours of all members, and `useful` those with an uncovered edge to any.
  std::vector<std::uint64_t> uncovered = edges_, joinable(words_), useful(words_);
  std::vector<int> members;
  std::int32_t number = 0;
  for (int item = 0; item < size_; ++item) {
    const std::span<const std::uint64_t> left(&uncovered[item * words_], words_);
    for (int next = 0; (next = firstOfBoth(left, left.data())) >= 0; ++number) {
      members = {item};
      std::ranges::copy_n(&edges_[item * words_], std::ssize(joinable), joinable.begin());
      std::ranges::fill(useful, 0);
      while (next >= 0) {
        for (const int member : members) {
          uncovered[member * words_ + next / kWordBits] &= ~bitOf(next);
          uncovered[next * words_ + member / kWordBits] &= ~bitOf(member);
        }
        members.push_back(next);
        if (!cliques) break;
        for (std::size_t word = 0; word < words_; ++word) {
          joinable[word] &= edges_[next * words_ + word];
          useful[word] |= uncovered[next * words_ + word];
        }
        next = firstOfBoth(joinable, left.data());
        if (next < 0) next = firstOfBoth(joinable, useful.data());
      }
      for (const int member : members) groupsOf[member].push_back(number);
    }
  }
  return groupsOf;
}

}  // namespace curiopt
