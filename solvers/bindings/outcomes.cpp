// Outcomes, one at a time and as columns. Python cannot change one, so any thread may read it.
#include "common.hpp"

namespace curiopt::bindings {
namespace {

using Numbers = std::vector<double>;
using State = std::tuple<Numbers, std::vector<std::int64_t>, std::vector<int>, Numbers, Numbers, Numbers>;

Numbers figuresOf(const Outcome& own) {
  const Solution& solution = own.solution;
  const auto number = [](auto value) { return static_cast<double>(value); };
  return {solution.objective,
          solution.bound,
          solution.gap,
          solution.multiplier,
          own.cost.seconds,
          own.cost.work,
          own.budget,
          own.least,
          own.used,
          number(own.relaxed),
          number(own.shortened),
          number(own.unproved),
          number(own.overBudget),
          number(own.ranOut),
          number(own.length),
          number(solution.status),
          solution.magnitude};
}

constexpr std::size_t kFigures = 17;

State stateOf(const Outcome& own) {
  const List& list = own.solution.list;
  return {figuresOf(own), {list.begin(), list.end()}, own.conflict, own.allowances, own.values, own.amounts};
}

void restore(Outcome* outcome, const State& state) {
  const auto& [figures, list, conflict, allowances, values, amounts] = state;
  require(figures.size() == kFigures && figures[14] >= 0 && figures[14] < kLongest && figures[15] >= 0 && figures[15] <= 3,
          "this is not the state of an outcome");
  Outcome own{.cost = {figures[5], figures[4]}, .length = static_cast<int>(figures[14]), .allowances = allowances};
  own.solution = {static_cast<Status>(figures[15]), toList(list), figures[0], figures[1], figures[2], figures[3], figures[16]};
  std::tie(own.budget, own.least, own.used) = std::tie(figures[6], figures[7], figures[8]);
  std::tie(own.relaxed, own.shortened, own.unproved) = std::tuple(figures[9] != 0, figures[10] != 0, figures[11] != 0);
  std::tie(own.overBudget, own.ranOut) = std::tuple(figures[12] != 0, figures[13] != 0);
  std::tie(own.conflict, own.values, own.amounts) = std::tie(conflict, values, amounts);
  new (outcome) Outcome(std::move(own));
}

// The figures with a row for each outcome, and all the lists and their values end to end.
nb::tuple columns(const nb::sequence& given) {
  const Held<Outcome> outcomes(given);
  Numbers figures, values;
  std::vector<std::int64_t> items, starts{0};
  for (const Outcome* outcome : outcomes.objects) {
    const Numbers own = figuresOf(*outcome);
    figures.insert(figures.end(), own.begin(), own.end());
    items.insert(items.end(), outcome->solution.list.begin(), outcome->solution.list.end());
    values.insert(values.end(), outcome->values.begin(), outcome->values.end());
    starts.push_back(std::ssize(items));
  }
  return nb::make_tuple(toArray(std::move(figures), kFigures, outcomes.objects.size()), toArray(std::move(items)),
                        toArray(std::move(starts)), toArray(std::move(values)));
}

}  // namespace

void bindOutcomes(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome")
      .def_prop_ro("status", [](const Outcome& own) { return static_cast<int>(own.solution.status); })
      .def_prop_ro("items", [](const Outcome& own) { return toArray(own.solution.list); })
      .def_prop_ro("objective", [](const Outcome& own) { return own.solution.objective; })
      .def_prop_ro("bound", [](const Outcome& own) { return own.solution.bound; })
      .def_prop_ro("gap", [](const Outcome& own) { return own.solution.gap; })
      .def_prop_ro("multiplier", [](const Outcome& own) { return own.solution.multiplier; })
      .def_prop_ro("seconds", [](const Outcome& own) { return own.cost.seconds; })
      .def_prop_ro("work", [](const Outcome& own) { return own.cost.work / kWorkUnit; })
      .def_ro("length", &Outcome::length)
      .def_ro("budget", &Outcome::budget)
      .def_ro("allowances", &Outcome::allowances)
      .def_ro("relaxed", &Outcome::relaxed)
      .def_ro("over_budget", &Outcome::overBudget)
      .def_ro("ran_out", &Outcome::ranOut)
      .def_ro("conflict", &Outcome::conflict)
      .def_ro("least", &Outcome::least)
      .def_ro("used", &Outcome::used)
      .def_ro("amounts", &Outcome::amounts)
      .def("annotated",
           [](Outcome own, double multiplier, double seconds) {
             own.solution.multiplier = multiplier;
             own.cost.seconds += seconds;
             return own;
           })
      .def("__getstate__", stateOf)
      .def("__setstate__", restore);
  module.def("columns", columns);
}

}  // namespace curiopt::bindings
