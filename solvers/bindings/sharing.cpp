// The inner loops of the decomposition, which keeps rows that many programs share.
#include <algorithm>
#include <cmath>

#include "common.hpp"

namespace curiopt::bindings {
namespace {

// The programs with these added to their items' worth, as it is and before the discount. Both lie end to end.
std::vector<Program> repriced(const nb::sequence& given, const Array<double>& flat, const Array<double>& ranked,
                              bool withObjective) {
  const Held<Program> programs(given);
  std::vector<Program> result;
  result.reserve(programs.objects.size());
  std::size_t first = 0;
  const auto add = [&](std::vector<double>& target, std::span<const double> prices, int size) {
    if (prices.empty()) return;
    require(first + size <= prices.size(), "there must be a price for each item");
    target.resize(size);
    for (int item = 0; item < size; ++item) {
      require(std::abs(target[item] += prices[first + item]) < kLargest * 1e20, "a price must be finite");
    }
  };
  for (const Program* own : programs.objects) {
    Program& program = result.emplace_back(withObjective ? *own : own->withoutObjective());
    program.merit.clear();
    program.discount = own->discount;
    add(own->discount.empty() ? program.values : program.undiscounted, view(flat), own->n());
    add(program.values, view(ranked), own->n());
    first += own->n();
  }
  return result;
}

// The objective of each program's list, and its magnitude. The lists lie end to end.
std::pair<nb::object, nb::object> objectives(const nb::sequence& given, const Array<std::int64_t>& items) {
  const Held<Program> programs(given);
  const List lists = toList(view(items));
  std::span<const Item> rest = lists;
  std::vector<double> values, magnitudes;
  Recheck recheck;
  for (const Program* program : programs.objects) {
    const Assessment& assessment = recheck.assess(*program, rest.first(std::min(program->k, count(rest))));
    if (!assessment.feasible) throw InvalidList("a list breaks a constraint of its program");
    rest = rest.subspan(program->k);
    values.push_back(assessment.objective);
    magnitudes.push_back(assessment.magnitude);
  }
  return {toArray(std::move(values)), toArray(std::move(magnitudes))};
}

// A measure of the programs' work, the range of an item's worth, and about the most that the terms can cost one.
std::tuple<std::int64_t, double, double, double> extent(const nb::sequence& given) {
  const Held<Program> programs(given);
  std::int64_t size = 0;
  double lowest = kInfinity, highest = -kInfinity, cost = 0;
  for (const Program* program : programs.objects) {
    const std::int64_t n = program->n(), ranks = program->hasOrder() || !program->discount.empty() ? program->k : 0;
    size += n * (1 + ranks + (program->vectors ? n : 0));
    if (program->k == 0) continue;
    const std::vector<Rank> byWeight = program->ranksByWeight();
    for (Item item{0}; item < n; ++item) {
      for (const Rank rank : {byWeight.front(), byWeight.back()}) {
        lowest = std::min(lowest, program->worth(item, rank));
        highest = std::max(highest, program->worth(item, rank));
      }
      if (program->vectors) cost = std::max(cost, 2 * (program->k - 1) * program->vectors->square(item));
    }
    for (const Row& row : program->rows) cost = row.penalty < kInfinity ? std::max(cost, row.penalty) : cost;
  }
  return {size, lowest, highest, cost};
}

// Accepts each move that gains at the rows' excess of the moment. Move m changes `sizes[m]` of the rows, each once.
// A unit of a row costs `under` within its limit and `over` beyond. Returns which were accepted, and the new excess.
nb::tuple acceptInTurn(const Array<std::int64_t>& sizes, const Array<double>& gains, const Array<std::int64_t>& rows,
                       const Array<std::int64_t>& amounts, const Array<std::int64_t>& before,
                       const Array<double>& under, const Array<double>& over) {
  require(sizes.size() == gains.size() && rows.size() == amounts.size() && before.size() == under.size() &&
              before.size() == over.size(),
          "the arrays' sizes differ");
  constexpr std::int64_t kMost = std::int64_t{1} << 61;
  std::vector<std::int64_t> excess = copyOf(before);
  const std::vector<std::int64_t> changed = copyOf(rows), by = copyOf(amounts);
  std::vector<std::int64_t> accepted;
  std::int64_t end = 0;
  for (const std::int64_t size : copyOf(sizes)) {
    require(size >= 0 && size <= std::ssize(changed) - end, "a move has more changes than there are");
    const std::int64_t begin = std::exchange(end, end + size);
    double gain = gains(accepted.size());
    for (std::int64_t place = begin; place < end; ++place) {
      const std::int64_t row = changed[place];
      require(row >= 0 && row < std::ssize(excess), "there is no such row");
      require(-kMost < by[place] && by[place] < kMost / size && -kMost / size < by[place] && -kMost < excess[row] &&
                  excess[row] < kMost,
              "an amount is too large");
      const std::int64_t beyond =
          std::max<std::int64_t>(excess[row] + by[place], 0) - std::max<std::int64_t>(excess[row], 0);
      gain -= over(row) * static_cast<double>(beyond) + under(row) * static_cast<double>(by[place] - beyond);
    }
    accepted.push_back(gain > 0 ? 1 : 0);
    for (std::int64_t place = begin; place < end && gain > 0; ++place) excess[changed[place]] += by[place];
  }
  return nb::make_tuple(toArray(std::move(accepted)), toArray(std::move(excess)));
}

}  // namespace

void bindSharing(nb::module_& module) {
  module.def("repriced", repriced);
  module.def("objectives", objectives);
  module.def("extent", extent);
  module.def("accept_in_turn", acceptInTurn);
}

}  // namespace curiopt::bindings
