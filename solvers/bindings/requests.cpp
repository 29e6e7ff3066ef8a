// Requests: users' candidates in, finished lists out.
#include <map>

#include "common.hpp"

namespace curiopt::bindings {
namespace {

// Keeps the arrays that the core borrows.
class Lender {
 public:
  // None lends nothing.
  template <class Number, int Dimensions = 1>
  std::span<const Number> lend(nb::handle given) {
    if (given.is_none()) return {};
    Array<Number, Dimensions> array;
    require(nb::try_cast(given, array), "it must give NumPy arrays of numbers, of the right number of dimensions");
    arrays_.emplace_back(array);
    return view(array);
  }

  [[nodiscard]] std::size_t lastWidth() const { return arrays_.back().shape(1); }

  std::optional<Groups> groups(nb::handle given) {
    if (given.is_none()) return std::nullopt;
    return Groups{lend<std::int64_t, 2>(given[0]), lend<std::int32_t>(given[1])};
  }

 private:
  std::vector<nb::ndarray<nb::ro>> arrays_;
};

template <class Value>
Value field(nb::handle tuple, int place) {
  Value value{};
  const nb::object given = tuple[place];
  require(nb::try_cast(given, value), "a field of a Constraint or a Variant has the wrong type");
  return value;
}

// The fields go in the order of `Constraint` and `Variant` in Python.
Constraint readConstraint(Lender& lender, nb::handle given, int source, int level, bool anyLength) {
  Constraint constraint{.source = source, .level = level, .anyLength = anyLength};
  if (const nb::object limits = given[0]; nb::isinstance<nb::float_>(limits) || nb::isinstance<nb::int_>(limits)) {
    constraint.limit = nb::cast<double>(limits);
  } else {
    constraint.limits = lender.lend<double>(limits);
  }
  constraint.coefficients = lender.lend<double>(given[1]);
  constraint.groups = lender.groups(given[2]);
  constraint.groupLimits = lender.lend<double>(given[3]);
  for (const nb::handle own : nb::object(given[4])) {
    constraint.variants.push_back({field<double>(own, 0), field<double>(own, 4), field<double>(own, 1),
                                   field<double>(own, 5), field<std::vector<int>>(own, 2), field<int>(own, 3),
                                   field<int>(own, 6)});
  }
  constraint.units = lender.lend<double>(given[5]);
  return constraint;
}

// From a part for each rule and then each term: its constraints, level, whether they hold at any length, its values,
// whether those are per item, and its embedding.
Recipe readRecipe(Lender& lender, nb::handle parts) {
  Recipe recipe;
  int source = 0;
  for (const nb::handle part : parts) {
    try {
      for (const nb::handle constraint : nb::object(part[0])) {
        recipe.constraints.push_back(
            readConstraint(lender, constraint, source, field<int>(part, 1), field<bool>(part, 2)));
      }
      if (!part[3].is_none())
        recipe.additions.push_back({lender.lend<double>(part[3]), source, field<bool>(part, 4)});
      if (const nb::object given = part[5]; !given.is_none()) {
        Embedding& embedding = recipe.embeddings.emplace_back();
        embedding.source = source;
        embedding.scales = lender.lend<double>(given[0]);
        embedding.matrix = lender.lend<double, 2>(given[1]);
        embedding.width = embedding.matrix.empty() ? 0 : static_cast<int>(lender.lastWidth());
        require(embedding.width < 1'000'000, "its vectors have over a million entries");
        embedding.rows = lender.lend<std::int64_t>(given[2]);
        embedding.tags = lender.groups(given[3]);
      }
    } catch (const std::invalid_argument& error) {
      throw InvalidSource(error.what(), source);
    }
    ++source;
  }
  return recipe;
}

// Python cannot change one, so many threads may serve its users at once.
struct Engine {
  Lender lender;
  Requests requests;
  nb::object partsAt;
};

// One call's session with an engine. Recipes for shorter lists are asked for as they are needed.
class Visit {
 public:
  Visit(const Engine& engine, const Limits& limits) : engine_(engine) {
    recipes_(engine.requests.k);
    session_.emplace(limits);
  }

  Cost attend(int user, Cost spent, const std::function<void(Server&, Effort)>& task) {
    Server& server = session_->server();  // NOLINT(bugprone-unchecked-optional-access)
    server.writer().turnTo(engine_.requests, recipes_, user);
    return session_->metered(
        spent, [&](Effort effort) { task(server, effort); });  // NOLINT(bugprone-unchecked-optional-access)
  }

 private:
  const Engine& engine_;
  Lender lender_;
  std::map<int, Recipe> known_;
  Recipes recipes_ = [this](int length) -> const Recipe& {
    if (const auto found = known_.find(length); found != known_.end()) return found->second;
    std::optional<WithGil> held;
    if (session_) held.emplace();
    return known_[length] = readRecipe(lender_, engine_.partsAt(length));
  };
  std::optional<Session> session_;  // Last, so that the GIL is back before the rest is destroyed.
};

void build(Engine* place, nb::handle offsets, nb::handle relevance, nb::handle stimulus, nb::handle novelty,
           nb::handle atp, nb::handle usable, nb::handle discount,
           const std::tuple<int, double, double, double, int, bool, int, int, int>& policy, nb::object partsAt) {
  const auto [k, theta, c, slack, onInfeasible, shorten, levels, rules, terms] = policy;
  require(onInfeasible >= 0 && onInfeasible <= 2 && slack >= 0 && slack < kLargest, "the policy is not valid");
  Lender lender;
  const Requests requests{lender.lend<std::int64_t>(offsets),
                          lender.lend<double>(relevance),
                          lender.lend<double>(stimulus),
                          lender.lend<double>(novelty),
                          lender.lend<double>(atp),
                          lender.lend<std::int64_t>(usable),
                          lender.lend<double>(discount),
                          k,
                          theta,
                          c,
                          slack,
                          static_cast<OnInfeasible>(onInfeasible),
                          shorten,
                          levels,
                          rules,
                          terms};
  new (place) Engine{std::move(lender), requests, std::move(partsAt)};
}

std::vector<Outcome> serve(const Engine& engine, int first, int last, std::optional<Method> method,
                           const Limits& limits) {
  std::vector<Outcome> outcomes;
  Visit visit(engine, limits);
  for (int user = first; user < last; ++user) {
    const Cost cost = visit.attend(
        user, {}, [&](Server& server, Effort effort) { outcomes.push_back(server.serve(method, effort)); });
    outcomes.back().cost = cost;
  }
  return outcomes;
}

// Runs a task for each of the users, with their outcomes.
template <class Result>
std::vector<Result> forEach(const Engine& engine, const std::vector<int>& users, const nb::sequence& given,
                            const Limits& limits,
                            const std::function<Result(Server&, const Outcome&, Effort, int)>& task) {
  const Held<Outcome> outcomes(given);
  require(outcomes.objects.size() == users.size(), "there must be an outcome for each user");
  std::vector<Result> results;
  Visit visit(engine, limits);
  for (int place = 0; place < count(users); ++place) {
    const Outcome& outcome = *outcomes.objects[place];
    visit.attend(users[place], outcome.cost,
                 [&](Server& server, Effort effort) { results.push_back(task(server, outcome, effort, place)); });
  }
  return results;
}

Outcome asked(const Engine& engine, int user) {
  Outcome outcome;
  const Limits limits{};
  Visit(engine, limits).attend(user, {}, [&](Server& server, Effort /*effort*/) { outcome = server.asked(); });
  return outcome;
}

std::vector<Program> programs(const Engine& engine, const std::vector<int>& users, const nb::sequence& outcomes) {
  return forEach<Program>(engine, users, outcomes, {}, [](Server& server, const Outcome& outcome, Effort, int) {
    return server.program(outcome);
  });
}

std::vector<std::pair<double, bool>> examine(const Engine& engine, const std::vector<int>& users,
                                             const nb::sequence& outcomes, const Limits& limits) {
  return forEach<std::pair<double, bool>>(engine, users, outcomes, limits,
                                          [](Server& server, const Outcome& outcome, Effort effort, int) {
                                            const auto [least, binding] = server.examine(outcome, effort);
                                            return std::pair(least, binding);
                                          });
}

// `items` holds a list for each user, end to end, or is None where none has one.
std::vector<Outcome> adoptAll(const Engine& engine, const std::vector<int>& users, const nb::sequence& outcomes,
                              const std::optional<Array<std::int64_t>>& items, const std::vector<double>& bounds,
                              bool asItIs) {
  require(
      bounds.size() == users.size() && std::ranges::none_of(bounds, [](double bound) { return std::isnan(bound); }),
      "there must be a bound for each user");
  std::span<const std::int64_t> rest = items ? view(*items) : std::span<const std::int64_t>{};
  return forEach<Outcome>(engine, users, outcomes, {},
                          [&](Server& server, const Outcome& outcome, Effort effort, int place) {
                            const std::span own = rest.first(std::clamp(outcome.length, 0, count(rest)));
                            rest = rest.subspan(own.size());
                            return server.adopt(outcome, items ? std::optional(toList(own)) : std::nullopt,
                                                bounds[place], asItIs, effort);
                          });
}

}  // namespace

void bindRequests(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Engine>(module, "Engine")
      .def("__init__", build, "offsets"_a, "relevance"_a, "stimulus"_a.none(), "novelty"_a.none(), "atp"_a.none(),
           "usable"_a.none(), "discount"_a.none(), "policy"_a, "parts_at"_a)
      .def("serve", serve, "first"_a, "last"_a, "method"_a.none(), "limits"_a)
      .def("asked", asked)
      .def("programs", programs)
      .def("examine", examine)
      .def("adopt", adoptAll, "users"_a, "outcomes"_a, "items"_a.none(), "bounds"_a, "as_it_is"_a);
}

}  // namespace curiopt::bindings
