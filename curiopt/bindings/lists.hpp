// Passes over a request's lists of Python objects, with the GIL held. Hashing an id may run any code.
#pragma once

#include <bit>

#include "casters.hpp"

namespace curiopt::bindings {

// What the table has for each id, or -1; and the places of the ids that it lacks, unless all are integers.
inline auto lookUp(const nb::dict& table, const nb::list& given) {
  const nb::tuple ids(given);
  std::vector<Code> codes(ids.size(), -1), doubtful;
  bool integers = true;
  for (Code place = 0; const nb::handle id : ids) {
    integers = integers && PyLong_CheckExact(id.ptr());
    const nb::handle found = PyDict_GetItemWithError(table.ptr(), id.ptr());
    if (found.is_valid()) {
      codes[place] = nb::cast<Code>(found);
    } else if (PyErr_Occurred() == nullptr || PyErr_ExceptionMatches(PyExc_TypeError) != 0) {
      PyErr_Clear();
      doubtful.push_back(place);
    } else {
      throw nb::python_error();
    }
    ++place;
  }
  if (integers) doubtful.clear();
  return std::tuple(std::move(codes), std::move(doubtful));
}

// Whether the ids are of one type, and no two have the same hash.
inline bool plainlyDistinct(const nb::list& given) {
  const nb::tuple ids(given);
  const int bits = std::bit_width(ids.size()) + 2;
  std::vector<Py_hash_t> table(std::size_t{1} << bits, -1);  // No hash is -1.
  for (const nb::handle id : ids) {
    const Py_hash_t hash = nb::hash(id);
    std::size_t slot = static_cast<std::uint64_t>(hash) * 0x9E3779B97F4A7C15 >> (64 - bits);
    while (table[slot] != -1 && table[slot] != hash) slot = (slot + 1) & (table.size() - 1);
    if (table[slot] == hash || !id.type().is((*ids.begin()).type())) return false;
    table[slot] = hash;
  }
  return true;
}

// The list's numbers, as far as they are plain floats.
inline std::vector<double> plainFloats(const nb::list& given) {
  std::vector<double> numbers;
  numbers.reserve(given.size());
  for (const nb::handle entry : given) {
    if (!PyFloat_CheckExact(entry.ptr())) break;
    numbers.push_back(PyFloat_AS_DOUBLE(entry.ptr()));
  }
  return numbers;
}

}  // namespace curiopt::bindings
