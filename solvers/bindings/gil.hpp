// Running without the GIL, for both extension modules.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace curiopt::bindings {

inline thread_local PyThreadState* releasedState = nullptr;

// An interpreter that is ending unwinds a daemon thread which asks for the GIL, and that would abort the process.
// Such a thread waits here for the end, as it does by itself from Python 3.14 on.
NB_NOINLINE inline void takeGil() {
  struct Stay {
    bool unwinding = true;
    ~Stay() {
      while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } stay;
  PyEval_RestoreThread(releasedState);
  stay.unwinding = false;
}

struct WithoutGil {
  WithoutGil() { releasedState = PyEval_SaveThread(); }
  ~WithoutGil() { takeGil(); }
};

// For a call back to Python from within `WithoutGil`.
struct WithGil {
  WithGil() { takeGil(); }
  ~WithGil() { releasedState = PyEval_SaveThread(); }
};

// Throws what a signal's handler raises, as for Ctrl-C.
inline void checkSignals() {
  const WithGil held;
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace curiopt::bindings
