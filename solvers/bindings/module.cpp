// The extension module: limits, errors, and the session in which every call runs.
#include "common.hpp"

namespace curiopt::bindings {
namespace {

// Memory that a longer solve has grown is given back, so that a server's stays flat.
constexpr double kMostWorkToKeepMemory = 2e7;

// A signal handler may call the core again on the same thread, so a session takes this away while it runs.
thread_local std::unique_ptr<Server> idleServer;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void raise(const char* module, const char* name, const nb::handle arguments) {
  PyErr_SetObject(nb::module_::import_(module).attr(name).ptr(), arguments.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Cancelled&) {
    raise("concurrent.futures", "CancelledError", nb::make_tuple());
  } catch (const InvalidList& error) {
    raise("curiopt_solvers.errors", "InvalidAnswerError", nb::make_tuple(error.what()));
  } catch (const InvalidSource& error) {
    raise("curiopt_solvers.errors", "InvalidSourceError", nb::make_tuple(error.what(), error.source));
  } catch (const std::invalid_argument& error) {
    raise("curiopt_solvers.errors", "ProblemError", nb::make_tuple(error.what()));
  }
}

}  // namespace

Session::Session(const Limits& limits)
    : limits_(limits),
      interrupter_([&limits] {
        if (limits.cancelled) throw Cancelled();
        checkSignals();
      }),
      server_(idleServer ? std::move(idleServer) : std::make_unique<Server>()) {}

Session::~Session() {
  if (mostWork_ < kMostWorkToKeepMemory && std::uncaught_exceptions() == uncaught_) idleServer = std::move(server_);
}

Cost Session::metered(Cost spent, const std::function<void(Effort)>& task) {
  Meter meter(interrupter_, spent);
  task(Effort(meter, limits_.most));
  mostWork_ = std::max(mostWork_, meter.work() - spent.work);
  return meter.spent();
}

}  // namespace curiopt::bindings

NB_MODULE(_core, module) {  // NOLINT
  using namespace curiopt;
  using namespace curiopt::bindings;

  nb::set_leak_warnings(false);  // A daemon thread may hold objects when the interpreter ends.
  nb::register_exception_translator(translate);
  module.attr("TOLERANCE") = kTolerance;
  module.attr("ALLOWANCE_TOLERANCE") = kAllowanceTolerance;
  module.attr("OPTIMAL_GAP") = kOptimalGap;
  module.attr("LARGEST") = kLargest;
  nb::enum_<Method>(module, "Method")
      .value("exact", Method::Exact)
      .value("lagrangian", Method::Lagrangian)
      .value("greedy", Method::Greedy);
  nb::class_<Limits>(module, "Limits")
      .def("__init__",
           [](Limits* limits, double work, double seconds) {
             require(work >= 0 && seconds >= 0, "a limit must be a number of at least 0");
             new (limits) Limits{{work * kWorkUnit, seconds}};
           })
      .def("cancel", [](Limits& limits) { limits.cancelled = true; })
      .def_prop_ro("cancelled", [](const Limits& limits) { return limits.cancelled.load(); });
  bindOutcomes(module);
  bindPrograms(module);
  bindRequests(module);
  bindSharing(module);
  bindVariants(module);
  bindNear(module);
}
