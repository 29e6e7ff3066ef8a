// Each user's near duplicates, as groups.
#include "policy/near.hpp"

#include "common.hpp"

namespace curiopt::bindings {
namespace {

// Signals are let through after this many pairs: some milliseconds.
constexpr double kPairsBetweenSignals = 1e6;

using Tags = std::pair<Array<std::int64_t, 2>, Array<std::int32_t>>;

nb::tuple nearGroups(const Array<std::int64_t>& offsets, const std::optional<Array<double, 2>>& matrix,
                     const std::optional<Array<std::int64_t>>& rows, const std::optional<Tags>& tags,
                     double threshold, bool cliques) {
  Embedding embedding;
  if (tags) {
    embedding.tags = Groups{view(tags->first), view(tags->second)};
  } else {
    require(matrix && rows && matrix->shape(1) < 1'000'000, "give tags, or vectors of under a million entries");
    embedding = {view(*matrix), static_cast<int>(matrix->shape(1)), view(*rows)};
  }
  const std::span<const std::int64_t> starts = view(offsets);
  std::vector<std::int64_t> spans;
  std::vector<std::int32_t> numbers;
  {
    const WithoutGil released;
    double pairs = 0;
    for (int user = 0; user + 1 < count(starts); ++user) {
      const auto groups = NearGraph(embedding, starts[user], starts[user + 1], threshold).groups(cliques);
      for (const std::vector<std::int32_t>& own : groups) {
        spans.push_back(std::ssize(numbers));
        numbers.insert(numbers.end(), own.begin(), own.end());
        spans.push_back(std::ssize(numbers));
      }
      if ((pairs += 0.5 * count(groups) * count(groups)) < kPairsBetweenSignals) continue;
      pairs = 0;
      checkSignals();
    }
  }
  const std::size_t positions = spans.size() / 2;
  return nb::make_tuple(toArray(std::move(spans), 2, positions), toArray(std::move(numbers)));
}

}  // namespace

void bindNear(nb::module_& module) {
  using namespace nb::literals;
  module.def("near_groups", nearGroups, "offsets"_a, "matrix"_a.none(), "rows"_a.none(), "tags"_a.none(),
             "threshold"_a, "cliques"_a);
}

}  // namespace curiopt::bindings
