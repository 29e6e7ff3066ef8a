// The first stage: each user's pool of items, and what their history says of any item.
#pragma once

#include <tuple>

#include "curiopt/models/top_n.hpp"

namespace curiopt {

// These and the fields of `Index` are as in retrieval.py.
inline constexpr int kPast = 0, kKnownArtist = 1, kNewArtist = 2, kNoArtist = 3, kKinds = 4;

struct Index {
  Ints starts;
  Codes item;
  Singles weight;
  Matrix<const Code> neighbours;
  Matrix<const float> similarity;
  Codes artist;
  Ints precedence;
};

// One user's history, spread over the items and the artists. A change of user costs the two histories.
class SpreadHistory {
 public:
  // There are no more artists than items.
  explicit SpreadHistory(const Index& index)
      : index_(index), pairs_(index.artist.size() + 1, -1), similarity_(pairs_.size()), artistWeight_(pairs_.size()) {
    for (const Code artist : index.artist) require(0 <= artist && artist < std::ssize(pairs_));
  }

  void turnTo(Int user) {
    if (user == user_) return;
    if (user_ >= 0) spread(0);
    user_ = user;
    spread(1);
  }

  // The item's place in `Index::item`, or -1.
  [[nodiscard]] Int pair(Int item) const { return pairs_[item]; }
  // Item-based CF's score, weighted by replay.
  [[nodiscard]] float similarity(Int item) const { return similarity_[item]; }
  // The replay scores of the item's artist.
  [[nodiscard]] float artistWeight(Int item) const { return artistWeight_[index_.artist[item]]; }

  // It also checks the item, so it is asked for first.
  [[nodiscard]] int kind(Int item) const {
    const int ifNew = index_.artist[item] == 0 ? kNoArtist : artistWeight(item) > 0 ? kKnownArtist : kNewArtist;
    return pair(item) >= 0 ? kPast : ifNew;
  }

 private:
  // Adds the history if `keep` is 1, and clears it again if it is 0.
  void spread(float keep) {
    const Array<float> similarity(similarity_);
    for (Int pair = index_.starts[user_]; pair < index_.starts[user_ + 1]; ++pair) {
      const Code item = index_.item[pair], artist = index_.artist[item];
      const float weight = index_.weight[pair];
      pairs_[item] = keep > 0 ? pair : -1;
      artistWeight_[artist] = keep * (artistWeight_[artist] + weight);
      const Codes others = index_.neighbours[item];
      const Singles nearness = index_.similarity[item];
      for (Int place = 0; place < others.size(); ++place) {
        similarity[others[place]] = keep * (similarity[others[place]] + weight * nearness[place]);
      }
      pacer_.spend(others.size());
    }
    artistWeight_[0] = 0;
  }

  Index index_;
  Int user_ = -1;
  std::vector<Int> pairs_;
  std::vector<float> similarity_, artistWeight_;
  Pacer pacer_;
};

// Each user has a heap for each kind by their history, and then one for each kind by `factorScores`. The history
// ranks past items by replay, and new ones by item-based CF. An item may be in two heaps.
inline void retrieve(const Index& index, Codes users, Matrix<const float> factorScores, Array<const bool> allowed,
                     Matrix<Int> heaps) {
  SpreadHistory history(index);
  for (Int row = 0; row < users.size(); ++row) {
    history.turnTo(users[row]);
    std::vector<Heap> own;
    own.reserve(Int{2} * kKinds);
    for (int heap = 0; heap < 2 * kKinds; ++heap) own.emplace_back(heaps[row * 2 * kKinds + heap]);
    const Singles factorScore = factorScores[row];
    for (Int item = 0; item < factorScore.size(); ++item) {
      if (!allowed[item]) continue;
      const int kind = history.kind(item);
      const float score = kind == kPast ? index.weight[history.pair(item)] : history.similarity(item);
      if (own[kind].mayTake(score) && score != 0) own[kind].offer(score, index.precedence[item]);
      if (Heap& heap = own[kKinds + kind]; heap.mayTake(factorScore[item]))
        heap.offer(factorScore[item], index.precedence[item]);
    }
  }
}

// The kind, pair, similarity and artist's weight of each user's item. They are best grouped by user.
inline auto describePairs(const Index& index, Codes users, Codes items) {
  SpreadHistory history(index);
  std::vector<Int> kinds(users.size()), pairs(users.size());
  std::vector<float> similarity(users.size()), artistWeight(users.size());
  for (Int row = 0; row < users.size(); ++row) {
    history.turnTo(users[row]);
    kinds[row] = history.kind(items[row]);
    pairs[row] = history.pair(items[row]);
    similarity[row] = history.similarity(items[row]);
    artistWeight[row] = history.artistWeight(items[row]);
  }
  return std::tuple(std::move(kinds), std::move(pairs), std::move(similarity), std::move(artistWeight));
}

}  // namespace curiopt
