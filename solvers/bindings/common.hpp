// What the bindings share: arrays in and out, and running without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "gil.hpp"
#include "policy/server.hpp"

namespace curiopt::bindings {

namespace nb = nanobind;

template <class Number, int Dimensions = 1>
using Array = nb::ndarray<const Number, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

// No array that the core takes is longer.
inline constexpr std::size_t kLongest = 2'000'000'000;

template <class Number, class... Rest>
std::span<const Number> view(const nb::ndarray<const Number, Rest...>& array) {
  if (!array.is_valid()) return {};
  require(array.size() < kLongest, "an array is too long");
  return {array.data(), array.size()};
}

template <class Number>
std::vector<Number> copyOf(const Array<Number>& array) {
  return {view(array).begin(), view(array).end()};
}

// With `width`, a matrix with rows of that many.
template <class Number>
nb::object toArray(std::vector<Number> numbers, std::optional<std::size_t> width = {}, std::size_t height = 0) {
  numbers.reserve(1);  // So that even an empty array has an address.
  auto owned = std::make_unique<std::vector<Number>>(std::move(numbers));
  std::vector<Number>& kept = *owned;
  const nb::capsule owner(owned.get(), [](void* given) noexcept {
    std::unique_ptr<std::vector<Number>>(static_cast<std::vector<Number>*>(given)).reset();
  });
  static_cast<void>(owned.release());
  using Own = nb::ndarray<nb::numpy, Number>;
  return nb::cast(width ? Own(kept.data(), {height, *width}, owner) : Own(kept.data(), {kept.size()}, owner));
}

inline nb::object toArray(const List& list) { return toArray(std::vector<std::int64_t>(list.begin(), list.end())); }

// An index that no item has stays one that no item has.
inline List toList(std::span<const std::int64_t> indices) {
  List list;
  for (const std::int64_t index : indices)
    list.emplace_back(index >= 0 && index < std::int64_t{kLongest} ? index : -1);
  return list;
}

// The limits for each program of a run, and a way to stop that run from any thread.
struct Limits {
  Cost most;
  std::atomic<bool> cancelled = false;
};

struct Cancelled : std::exception {};

// One call's use of the core. It releases the GIL, lets signals through, and lends this thread's memory.
class Session {
 public:
  explicit Session(const Limits& limits);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Server& server() { return *server_; }
  // Runs the task on a meter that has this much spent, and returns what is spent then.
  Cost metered(Cost spent, const std::function<void(Effort)>& task);

 private:
  const Limits& limits_;
  Interrupter interrupter_;
  std::unique_ptr<Server> server_;
  double mostWork_ = 0;
  int uncaught_ = std::uncaught_exceptions();
  WithoutGil released_;
};

// The objects of a list, which the tuple keeps alive and in place while the GIL is released.
template <class Bound>
struct Held {
  explicit Held(const nb::sequence& given) : tuple(given) {
    for (const nb::handle each : tuple) {
      if (!nb::isinstance<Bound>(each)) throw nb::type_error("the list holds an object of another type");
      objects.push_back(&nb::cast<const Bound&>(each));
    }
  }

  nb::tuple tuple;
  std::vector<const Bound*> objects;
};

void bindPrograms(nb::module_& module);
void bindOutcomes(nb::module_& module);
void bindRequests(nb::module_& module);
void bindSharing(nb::module_& module);
void bindVariants(nb::module_& module);
void bindNear(nb::module_& module);

}  // namespace curiopt::bindings
