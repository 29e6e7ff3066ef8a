#include "policy/requests.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace curiopt {
namespace {

constexpr std::int64_t kMostMemberships = 500'000'000;
constexpr int kMostSources = 1'000'000;

// Runs `write`, and blames the source for what it refuses.
void onBehalfOf(int source, auto write) {
  try {
    write();
  } catch (const std::invalid_argument& error) {
    throw InvalidSource(error.what(), source);
  }
}

}  // namespace

void Writer::turnTo(const Requests& requests, const Recipes& recipes, int user) {
  require(user >= 0 && user < requests.users(), "there is no such user");
  const std::int64_t first = requests.offsets[user], last = requests.offsets[user + 1];
  require(first >= 0 && first <= last && last <= std::ssize(requests.relevance) && last - first < kMostMemberships,
          "the offsets must rise from 0 to the number of candidates");
  require(requests.usable.empty() || count(requests.usable) == requests.users(),
          "there must be a length for each user");
  const auto [fewest, most] = std::minmax({requests.levels, requests.rules, requests.terms});
  require(requests.k >= 0 && fewest >= 0 && most <= kMostSources,
          "a count is negative, or there are over a million rules");
  require(requests.discount.empty() || count(requests.discount) >= requests.k, "the discount is shorter than k");
  requests_ = &requests;
  recipes_ = &recipes;
  user_ = user;
  first_ = first;
  size_ = static_cast<int>(last - first);
  const std::int64_t usable = requests.usable.empty() ? size_ : requests.usable[user];
  fullLength_ = static_cast<int>(std::clamp<std::int64_t>(usable, 0, std::min(requests.k, size_)));
}

std::span<const double> Writer::own(std::span<const double> byPosition) const {
  require(byPosition.size() == requests_->relevance.size(), "it must give one number for each candidate");
  return byPosition.subspan(first_, size_);
}

double Writer::ofUser(std::span<const double> byUser, double otherwise) const {
  require(byUser.empty() || count(byUser) == requests_->users(), "it must give one limit for each user");
  return byUser.empty() ? otherwise : byUser[user_];
}

void Writer::number(const Groups& groups) {
  require(groups.spans.size() == 2 * requests_->relevance.size(), "its groups need a span for each candidate");
  members_.clear();
  for (Item item{0}; item < size_; ++item) {
    const std::int64_t begin = groups.spans[2 * (first_ + item)], end = groups.spans[2 * (first_ + item) + 1];
    require(begin >= 0 && begin <= end && end <= std::ssize(groups.numbers) &&
                std::ssize(members_) + (end - begin) < kMostMemberships,
            "a span of its groups lies outside their numbers");
    for (std::size_t membership = begin; membership < static_cast<std::size_t>(end); ++membership) {
      members_.push_back({item, groups.numbers[membership], membership});
    }
  }
  // A hash table, since a request must not pay for every group of the catalogue.
  const int bits = static_cast<int>(std::bit_width(members_.size())) + 1;
  table_.assign(std::size_t{1} << bits, -1);
  groups_.clear();
  sizes_.clear();
  for (Member& member : members_) {
    std::size_t place = (static_cast<std::uint32_t>(member.slot) * 0x9E3779B1U) >> (32 - bits);
    while (table_[place] >= 0 && groups_[table_[place]] != member.slot) place = (place + 1) & (table_.size() - 1);
    if (table_[place] < 0) {
      table_[place] = count(groups_);
      groups_.push_back(member.slot);
      sizes_.push_back(0);
    }
    member.slot = table_[place];
    ++sizes_[member.slot];
  }
}

void Writer::addRows(ProgramWriter& writer, const Constraint& constraint) {
  const std::span<const double> coefficients = constraint.coefficients;
  if (constraint.groups) {
    const std::size_t memberships = constraint.groups->numbers.size();
    for (const auto given : {coefficients, constraint.groupLimits}) {
      require(given.empty() || given.size() == memberships,
              "with groups, it must give one number for each membership");
    }
    number(*constraint.groups);
    starts_.resize(sizes_.size());
    std::exclusive_scan(sizes_.begin(), sizes_.end(), starts_.begin(), 0);
    std::ranges::fill(sizes_, 0);
    groupLimits_.assign(sizes_.size(), 0.0);
    entries_.resize(members_.size());
    for (const auto [item, slot, membership] : members_) {
      const double coefficient = coefficients.empty() ? 1 : coefficients[membership];
      if (coefficient != 0) entries_[starts_[slot] + sizes_[slot]++] = {item, coefficient};
      if (!constraint.groupLimits.empty()) groupLimits_[slot] = constraint.groupLimits[membership];
    }
  } else {
    const std::span<const double> mine = coefficients.empty() ? coefficients : own(coefficients);
    entries_.resize(size_);
    int used = 0;
    for (Item item{0}; item < size_; ++item) {
      entries_[used] = {item, mine.empty() ? 1 : mine[item]};
      used += entries_[used].coefficient != 0 ? 1 : 0;
    }
    groups_ = starts_ = {0};
    sizes_ = {used};
    groupLimits_ = {0};
  }
  const double limit = constraint.limit + ofUser(constraint.limits, 0);
  for (const Variant& variant : constraint.variants) {
    Row row{0,
            variant.penalty,
            variant.decay,
            ofUser(constraint.units, 1),
            constraint.level,
            constraint.source,
            variant.window};
    if (variant.window == 0 && !variant.ranks.empty()) row.ranks = writer.rankSet(variant.ranks);
    row.hereditary = constraint.anyLength && variant.perPlace == 0;
    const double shared = limit + variant.extra + variant.perPlace * writer.places(row);
    for (int slot = 0; slot < count(groups_); ++slot) {
      row.limit = shared + groupLimits_[slot];
      if ((variant.group >= 0 && variant.group != groups_[slot]) ||
          (coefficients.empty() && sizes_[slot] <= row.limit))
        continue;
      writer.add(row, std::span(entries_).subspan(starts_[slot], sizes_[slot]));
    }
  }
}

void Writer::addTags(Vectors& vectors, const Embedding& embedding, std::vector<std::vector<Vectors::Entry>>& sparse) {
  require(ofUser(embedding.scales, 1) >= 0, "its scales must be at least 0");
  std::vector<int> tags(size_);
  for (const Member& member : members_) ++tags[member.item];
  // A tag that only one item has changes no inner product.
  for (int& size : sizes_) size = size > 1 ? vectors.axes++ : -1;
  sparse.resize(size_);
  for (const Member& member : members_) {
    const double value = ofUser(embedding.scales, 1) / std::sqrt(tags[member.item]);
    if (sizes_[member.slot] >= 0) sparse[member.item].push_back({sizes_[member.slot], value});
  }
}

std::shared_ptr<const Vectors> Writer::vectors(std::span<const Embedding> embeddings) {
  if (embeddings.empty()) return {};
  auto vectors = std::make_shared<Vectors>();
  for (const Embedding& embedding : embeddings) vectors->width += embedding.width;
  vectors->axes = vectors->width;
  vectors->dense.resize(static_cast<std::size_t>(size_) * vectors->width);
  std::vector<std::vector<Vectors::Entry>> sparse;
  int axis = 0;
  for (const Embedding& embedding : embeddings) {
    onBehalfOf(embedding.source, [&] {
      if (embedding.tags) {
        number(*embedding.tags);
        addTags(*vectors, embedding, sparse);
      }
      if (embedding.width == 0) return;
      require(embedding.rows.size() == requests_->relevance.size(), "it must give a vector for each candidate");
      const std::int64_t height = std::ssize(embedding.matrix) / embedding.width;
      for (int item = 0; item < size_; ++item) {
        const std::int64_t given = embedding.rows[first_ + item], row = given < 0 ? given + height : given;
        require(row >= 0 && row < height, "a candidate's vector lies outside the matrix");
        const double* source = &embedding.matrix[row * embedding.width];
        double* target = &vectors->dense[static_cast<std::size_t>(item) * vectors->width + axis];
        if (!std::isnan(*source)) loops::addMultiple(target, ofUser(embedding.scales, 1), source, embedding.width);
      }
      axis += embedding.width;
    });
  }
  vectors->starts.assign(size_ + 1, 0);
  for (int item = 0; item < count(sparse); ++item) {
    vectors->sparse.insert(vectors->sparse.end(), sparse[item].begin(), sparse[item].end());
    vectors->starts[item + 1] = count(vectors->sparse);
  }
  return vectors;
}

Program Writer::program(int length) {
  const Requests& requests = *requests_;
  require(length >= 0 && length <= fullLength_, "the list cannot have this length");
  const Recipe& recipe = this->recipe(length);
  Program program;
  program.k = length;
  program.values.resize(size_);
  loops::addMultiple(program.values.data(), 1 - requests.theta, own(requests.relevance).data(), size_);
  if (!requests.stimulus.empty())
    loops::addMultiple(program.values.data(), requests.theta, own(requests.stimulus).data(), size_);
  for (const Addition& addition : recipe.additions) {
    std::vector<double>& target = addition.perItem ? program.values : program.undiscounted;
    target.resize(size_);
    onBehalfOf(addition.source, [&] { loops::addMultiple(target.data(), 1, own(addition.values).data(), size_); });
  }
  if (!requests.discount.empty()) {
    // Weights have a mean of 1, so that a term's weight keeps its meaning.
    program.discount.assign(requests.discount.begin(), requests.discount.begin() + length);
    const double total = std::accumulate(program.discount.begin(), program.discount.end(), 0.0);
    const bool even = std::ranges::adjacent_find(program.discount, std::not_equal_to{}) == program.discount.end();
    for (double& weight : program.discount) weight = even ? 1 : weight / total * length;
  }
  program.allowances.resize(requests.levels);
  program.vectors = vectors(recipe.embeddings);
  const double budget = requests.c < kInfinity ? requests.c * length * ofUser(requests.atp, 0) : kInfinity;
  ProgramWriter writer(std::move(program), requests.novelty.empty() ? requests.novelty : own(requests.novelty),
                       budget);
  for (const Constraint& constraint : recipe.constraints) {
    require(constraint.source >= 0 && constraint.source - requests.rules < requests.terms,
            "there is no such rule or term");
    onBehalfOf(constraint.source, [&] { addRows(writer, constraint); });
  }
  return writer.finish();
}

}  // namespace curiopt
