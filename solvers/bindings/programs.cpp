// Bare programs: making them, reading them back, and solving them.
#include <algorithm>

#include "common.hpp"

namespace curiopt::bindings {
namespace {

using Floats = Array<double>;
using Ints = Array<std::int64_t>;
// The items, their coefficients, and then limit, penalty, decay, unit, level, source, window and ranks.
using RowState =
    std::tuple<Ints, Floats, double, double, double, double, int, int, int, std::optional<std::vector<int>>>;

Program make(int k, const Floats& values, const Floats& weights, double budget, const std::vector<RowState>& rows,
             std::vector<double> allowances, const std::optional<Array<double, 2>>& vectors,
             const Floats& undiscounted, const Floats& discount) {
  Program program{k, copyOf(values), copyOf(undiscounted), copyOf(discount), {}, {}, std::move(allowances), {}, {}};
  if (vectors) {
    require(vectors->shape(0) == values.size() && vectors->shape(1) < kLongest,
            "there must be a vector for each item");
    const auto width = static_cast<int>(vectors->shape(1));
    const std::span dense = view(*vectors);
    program.vectors = std::make_shared<Vectors>(
        Vectors{width, width, {dense.begin(), dense.end()}, std::vector<int>(program.n() + 1), {}});
  }
  ProgramWriter writer(std::move(program), view(weights), budget);
  std::vector<Entry> entries;
  for (const auto& [items, coefficients, limit, penalty, decay, unit, level, source, window, ranks] : rows) {
    require(items.size() == coefficients.size(), "a row needs a coefficient for each of its items");
    entries.clear();
    for (const Item item : toList(view(items))) entries.push_back({item, view(coefficients)[entries.size()]});
    writer.add({limit, penalty, decay, unit, level, source, window, ranks ? writer.rankSet(*ranks) : -1}, entries);
  }
  return writer.finish();
}

nb::list rowsOf(const Program& program) {
  nb::list rows;
  for (RowId id{1}; id < program.rowCount(); ++id) {
    const Row& row = program.rows[id];
    std::vector<std::int64_t> items;
    std::vector<double> coefficients;
    for (const auto [item, coefficient] : program.entries(id)) {
      items.push_back(item);
      coefficients.push_back(coefficient);
    }
    std::optional<std::vector<int>> ranks;
    if (row.ranks >= 0) ranks.emplace();
    for (Rank rank{0}; rank < program.k && ranks; ++rank) {
      if (program.covers(row, rank)) ranks->push_back(rank);
    }
    rows.append(nb::make_tuple(toArray(std::move(items)), toArray(std::move(coefficients)), row.limit, row.penalty,
                               row.decay, row.unit, row.level, row.source, row.window, ranks));
  }
  return rows;
}

nb::object weightsOf(const Program& program) {
  std::vector<double> weights(program.n());
  for (Item item{0}; item < program.n(); ++item) weights[item] = program.weight(item);
  return toArray(std::move(weights));
}

nb::object vectorsOf(const Program& program) {
  if (!program.vectors) return nb::none();
  const std::size_t axes = program.vectors->axes;
  std::vector<double> dense(program.n() * axes);
  for (Item item{0}; item < program.n(); ++item)
    program.vectors->add(item, 1, std::span(dense).subspan(item * axes, axes));
  return toArray(std::move(dense), axes, program.n());
}

// The objective and its magnitude, and the sources of the rows that the list breaks. The budget's is -1.
std::tuple<double, double, std::vector<int>> assess(const Program& program, const Ints& items) {
  Recheck recheck;
  const Assessment& assessment = recheck.assess(program, toList(view(items)));
  require(assessment.complete, "a list must have k different items of its program");
  std::vector<int> broken;
  for (const Excess& excess : assessment.excesses) {
    if (excess.breaks) broken.push_back(program.rows[excess.row].source);
  }
  return {assessment.objective, assessment.magnitude, broken};
}

// Programs whose items lie end to end, with a budget each and no other row.
std::vector<Program> knapsacks(const Floats& values, const Floats& weights, const Ints& offsets, const Ints& k,
                               const Floats& budgets) {
  require(values.size() == weights.size() && offsets.size() == k.size() + 1 && k.size() == budgets.size(),
          "the arrays' sizes differ");
  std::vector<Program> programs;
  for (std::size_t number = 0; number < k.size(); ++number) {
    const std::int64_t first = offsets(number), last = offsets(number + 1);
    require(first >= 0 && first <= last && last <= std::ssize(view(values)),
            "the offsets must rise from 0 to the number of items");
    Program program;
    program.k = static_cast<int>(std::clamp<std::int64_t>(k(number), -1, last - first + 1));
    program.values.assign(view(values).begin() + first, view(values).begin() + last);
    programs.push_back(
        ProgramWriter(std::move(program), view(weights).subspan(first, last - first), budgets(number)).finish());
  }
  return programs;
}

// `starts` holds a list for each program, end to end, or nothing.
std::vector<Outcome> solve(const nb::sequence& given, Method method, const Limits& limits,
                           const std::optional<Ints>& starts) {
  const Held<Program> programs(given);
  const List lists = starts ? toList(view(*starts)) : List{};
  std::span<const Item> rest = lists;
  std::vector<Outcome> outcomes(programs.objects.size());
  Session session(limits);
  Solver& solver = session.server().solver();
  for (int number = 0; number < count(outcomes); ++number) {
    const Program& program = *programs.objects[number];
    const std::span start = rest.first(std::min(program.k, count(rest)));
    rest = rest.subspan(start.size());
    outcomes[number].cost = session.metered({}, [&](Effort effort) {
      outcomes[number].solution = solver.solve(program, {method, start}, effort);
      solver.putInOrder(program, outcomes[number].solution, effort);
    });
  }
  return outcomes;
}

Outcome adopt(const Program& program, const std::optional<Ints>& items, double bound, const Limits& limits) {
  require(!std::isnan(bound), "a bound must be a number");
  Outcome outcome;
  Session session(limits);
  Solver& solver = session.server().solver();
  session.metered({}, [&](Effort effort) {
    outcome.solution = items ? solver.adopt(program, toList(view(*items)), bound, effort.unlimited())
                             : conclude(program, solver.recheck(), std::nullopt, bound);
  });
  return outcome;
}

}  // namespace

void bindPrograms(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Program>(module, "Program")
      .def_prop_ro("n", &Program::n)
      .def_ro("k", &Program::k)
      .def_prop_ro("values", [](const Program& own) { return toArray(own.values); })
      .def_prop_ro("undiscounted", [](const Program& own) { return toArray(own.undiscounted); })
      .def_prop_ro("discount", [](const Program& own) { return toArray(own.discount); })
      .def_prop_ro("weights", weightsOf)
      .def_prop_ro("budget", [](const Program& own) { return own.rows[kBudgetRow].limit; })
      .def_prop_ro("rows", rowsOf)
      .def_ro("allowances", &Program::allowances)
      .def_prop_ro("vectors", vectorsOf)
      .def("assess", assess)
      .def("adopt", adopt, "items"_a.none(), "bound"_a, "limits"_a)
      .def("__reduce__", [](nb::handle own) {
        nb::list arguments;
        for (const char* name :
             {"k", "values", "weights", "budget", "rows", "allowances", "vectors", "undiscounted", "discount"}) {
          arguments.append(own.attr(name));
        }
        return nb::make_tuple(nb::module_::import_("curiopt_solvers.program.compiled").attr("restored"),
                              nb::tuple(arguments));
      });
  module.def("program", make, "k"_a, "values"_a, "weights"_a, "budget"_a, "rows"_a, "allowances"_a,
             "vectors"_a.none(), "undiscounted"_a, "discount"_a);
  module.def("knapsacks", knapsacks);
  module.def("solve", solve, "programs"_a, "method"_a, "limits"_a, "starts"_a = nb::none());
}

}  // namespace curiopt::bindings
