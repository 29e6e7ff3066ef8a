// The extension module of the loops outside the solver. Each runs without the GIL.
#include "casters.hpp"
#include "curiopt/candidates/columns.hpp"
#include "curiopt/candidates/sorting.hpp"
#include "curiopt/candidates/vectors.hpp"
#include "curiopt/curiosity/histories.hpp"
#include "curiopt/models/baselines/neighbours.hpp"
#include "curiopt/models/factorization/sampling.hpp"
#include "curiopt/models/factorization/spr/steps.hpp"
#include "curiopt/models/two_stage/retrieval.hpp"
#include "lists.hpp"
#include "solvers/bindings/gil.hpp"

namespace nanobind::detail {

using namespace curiopt;

// clang-format off
template <> struct type_caster<Rates> : FromTuple<Rates, double, double, double, double, double, double, double> {};
template <> struct type_caster<Memory> : FromTuple<Memory, Ints, Codes, Codes, Ints, Ints, Ints> {};
template <> struct type_caster<Visit> : FromTuple<Visit, Int, Int, Int, double, double> {};
template <> struct type_caster<Visits> : FromTuple<Visits, Ints, Ints, Ints, Floats, Floats> {};
template <> struct type_caster<Scores> : FromTuple<Scores, Matrix<double>, Array<bool>> {};
template <> struct type_caster<Histories> : FromTuple<Histories, Ints, Codes, Ints> {};
template <> struct type_caster<Pattern> : FromTuple<Pattern, Ints, Codes> {};
template <> struct type_caster<Index>
    : FromTuple<Index, Ints, Codes, Singles, Matrix<const Code>, Matrix<const float>, Codes, Ints> {};
template <> struct type_caster<Positives> : FromTuple<Positives, AliasTable, Ints, Ints, Codes> {};
template <> struct type_caster<Negatives>
    : FromTuple<Negatives, AliasTable, Ints, Ints, Ints, Codes, Array<const std::uint8_t>, bool> {};
template <> struct type_caster<Triples> : FromTuple<Triples, Codes, Codes, Matrix<const Code>> {};
template <> struct type_caster<Factors> : FromTuple<Factors, Matrix<float>, Matrix<float>, Array<float>> {};
template <> struct type_caster<Cells> : FromTuple<Cells, Codes, Codes, Singles, Singles> {};
template <> struct type_caster<Side> : FromTuple<Side, Matrix<float>, Array<float>, Singles> {};
template <> struct type_caster<Descent> : FromTuple<Descent, float, float, bool> {};
// clang-format on

}  // namespace nanobind::detail

namespace curiopt::bindings {
namespace {

template <auto Steps, class... Arguments>
auto onVectors(double (* /*steps*/)(Arguments...)) {
  return [](Arguments... arguments) { return vectorised([&] { return Steps(arguments...); }); };
}

}  // namespace
}  // namespace curiopt::bindings

void curiopt::allowInterrupt() { bindings::checkSignals(); }

NB_MODULE(_loops, module) {  // NOLINT
  using namespace curiopt;
  using namespace curiopt::bindings;

  nb::set_leak_warnings(false);  // A daemon thread may hold objects when the interpreter ends.
  const nb::call_guard<WithoutGil> released;
  module.attr("LANES") = kLanes;
  module.def("look_up", &lookUp)
      .def("plainly_distinct", &plainlyDistinct)
      .def("plain_floats", &plainFloats)
      .def("mark_members", &markMembers, released)
      .def("arrange", &arrange, released)
      .def("scaled_ranks", &scaledRanks, released)
      .def("normalise", &normalise, released)
      .def("curiousness_of", &curiousnessOf, released)
      .def("add_up", &addUp, released)
      .def("group_events", &groupEvents, released)
      .def("score_user", &scoreUser, released)
      .def("score_users", &scoreUsers, released)
      .def("offer_rows", &offerRows, released)
      .def("offer_entries", &offerEntries, released)
      .def("offer_neighbours", &offerNeighbours, released)
      .def("retrieve", &retrieve, released)
      .def("describe_pairs", &describePairs, released)
      .def("pair_light_with_heavy", &pairLightWithHeavy, released)
      .def("draw_positives", &drawPositives, released)
      .def("draw_negatives", &drawNegatives, released)
      .def("ranking_steps", onVectors<rankingSteps>(rankingSteps), released)
      .def("squared_steps", onVectors<squaredSteps>(squaredSteps), released)
      .def("svd_steps", onVectors<svdSteps>(svdSteps), released)
      .def("svdpp_steps", onVectors<svdppSteps>(svdppSteps), released)
      .def("svdnbr_steps", onVectors<svdnbrSteps>(svdnbrSteps), released);
  nb::class_<Replayer>(module, "Replayer")
      .def(nb::init<std::uint32_t>())
      .def("novelty", &Replayer::novelty, released)
      .def("remember", &Replayer::remember, released);
}
