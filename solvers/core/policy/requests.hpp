// Users' candidates and what the rules and terms ask of them, from which each user's program is written.
//
// All users' candidates lie end to end, and a *position* is a place among them. Nothing here knows what a rule
// means: each hands over constraints, which are arrays over the positions. The arrays are borrowed, and every index
// in them is checked where it is used.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "program/program.hpp"

namespace curiopt {

// The groups of position p are numbers[spans[2 p]] up to numbers[spans[2 p + 1]]: its memberships.
struct Groups {
  std::span<const std::int64_t> spans;
  std::span<const std::int32_t> numbers;
};

// One row for each group of a constraint.
struct Variant {
  double extra = 0;     // Added to the limit,
  double perPlace = 0;  // and this for each rank that the row covers.
  double penalty = kInfinity, decay = 0;
  std::vector<int> ranks;  // Empty for the whole list.
  int window = 0;
  int group = -1;  // The only group that gets this row, if any.
};

// For each user and each group: the listed members' coefficients add up to at most the limit.
struct Constraint {
  double limit = 0;
  std::span<const double> limits;        // Added to `limit`, by user.
  std::span<const double> coefficients;  // By position or, with groups, by membership. All 1 if empty.
  std::optional<Groups> groups;
  std::span<const double> groupLimits;  // By membership, what is added to its group's limit.
  std::vector<Variant> variants;
  std::span<const double> units;  // By user.
  int source = 0, level = -1;
  bool anyLength = false;  // It is the same whatever the list's length.
};

// What a term adds to each position's worth.
struct Addition {
  std::span<const double> values;
  int source = 0;
  bool perItem = false;  // It counts in the order, and is discounted.
};

// A unit vector for each position, times its user's scale: a row of the matrix, or an axis for each of its tags.
struct Embedding {
  std::span<const double> matrix;  // A row that begins with NaN is a zero vector.
  int width = 0;
  std::span<const std::int64_t> rows;  // -1 is the last.
  std::optional<Groups> tags;
  std::span<const double> scales;
  int source = 0;
};

// What the rules and terms ask of lists of one length.
struct Recipe {
  std::vector<Constraint> constraints;
  std::vector<Addition> additions;
  std::vector<Embedding> embeddings;
};

enum class OnInfeasible : char { Relax, DropBudget, Skip };

struct Requests {
  std::span<const std::int64_t> offsets;
  std::span<const double> relevance, stimulus, novelty;  // The last two may be empty.
  std::span<const double> atp;
  std::span<const std::int64_t> usable;  // How many candidates no rule bars outright. Empty if none does.
  std::span<const double> discount;      // Empty, or at least k weights.
  int k = 0;
  double theta = 0, c = kInfinity, slack = 0;
  OnInfeasible onInfeasible = OnInfeasible::Relax;
  bool shorten = false;
  int levels = 0, rules = 0, terms = 0;

  [[nodiscard]] int users() const { return count(offsets) - 1; }
};

// A rule or a term gave something that no program can hold.
struct InvalidSource : std::invalid_argument {
  InvalidSource(const char* message, int number) : std::invalid_argument(message), source(number) {}
  int source;
};

// Gives the recipe for lists cut to this length. For k itself, that is each user's own full length.
using Recipes = std::function<const Recipe&(int length)>;

// Writes one user's programs. It keeps its memory from one to the next.
class Writer {
 public:
  void turnTo(const Requests& requests, const Recipes& recipes, int user);
  [[nodiscard]] const Requests& requests() const { return *requests_; }
  [[nodiscard]] int fullLength() const { return fullLength_; }
  [[nodiscard]] const Recipe& recipe(int length) const {
    return (*recipes_)(length == fullLength_ ? requests_->k : length);
  }
  // Eq. 6 of Zhao and Lee with the terms and the rules, all of them hard.
  Program program(int length);
  [[nodiscard]] std::shared_ptr<const Vectors> vectors(std::span<const Embedding> embeddings);
  [[nodiscard]] std::span<const double> own(std::span<const double> byPosition) const;

 private:
  struct Member {
    Item item;
    int slot;
    std::size_t membership;
  };

  [[nodiscard]] double ofUser(std::span<const double> byUser, double otherwise) const;
  // Numbers this user's groups from 0, by their first members, and lists the memberships.
  void number(const Groups& groups);
  void addRows(ProgramWriter& writer, const Constraint& constraint);
  void addTags(Vectors& vectors, const Embedding& embedding, std::vector<std::vector<Vectors::Entry>>& sparse);

  const Requests* requests_ = nullptr;
  const Recipes* recipes_ = nullptr;
  int user_ = 0, size_ = 0, fullLength_ = 0;
  std::size_t first_ = 0;

  std::vector<Member> members_;
  std::vector<int> groups_, sizes_;  // By slot.
  std::vector<int> table_, starts_;
  std::vector<double> groupLimits_;
  std::vector<Entry> entries_;
};

}  // namespace curiopt
