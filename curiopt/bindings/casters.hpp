// How NumPy's arrays and Python's tuples become a loop's arguments, and its vectors become arrays.
//
// Arrays pass through the buffer protocol, which costs a fifth of what nanobind's own arrays do on a short call.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "curiopt/data/arrays.hpp"

namespace curiopt::bindings {

namespace nb = nanobind;

// The struct module's letters for numbers of this kind.
template <class Number>
constexpr std::string_view kLetters = std::is_same_v<Number, bool>       ? "?"
                                      : std::is_floating_point_v<Number> ? "fd"
                                      : std::is_signed_v<Number>         ? "ilq"
                                                                         : "BILQ";

// NumPy's name for the type.
template <class Number>
constexpr std::array<char, 3> kTypeName{kLetters<Number>[0] == 'B' ? 'u' : kLetters<Number>[0], '0' + sizeof(Number)};

// Keeps an array alive and in place. One that is only read is copied first if it has gaps.
template <class Number>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  bool open(nb::handle array, int dimensions) noexcept {
    constexpr int kFlags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (std::is_const_v<Number> ? 0 : PyBUF_WRITABLE);
    if (PyObject_GetBuffer(array.ptr(), &view_, kFlags) == 0 && fits(dimensions)) return true;
    PyErr_Clear();
    PyBuffer_Release(&view_);
    if (!std::is_const_v<Number>) return false;
    const nb::object copy = nb::steal(PyObject_CallMethod(array.ptr(), "copy", nullptr));
    if (copy.is_valid() && PyObject_GetBuffer(copy.ptr(), &view_, kFlags) == 0) return fits(dimensions);
    PyErr_Clear();
    return false;
  }

  [[nodiscard]] Number* data() const { return static_cast<Number*>(view_.buf); }
  [[nodiscard]] Int size(int axis) const { return view_.shape[axis]; }

 private:
  [[nodiscard]] bool fits(int dimensions) const {
    const std::string_view format = view_.format;
    return view_.ndim == dimensions && view_.itemsize == sizeof(Number) && format.size() == 1 &&
           kLetters<std::remove_const_t<Number>>.find(format) != std::string_view::npos &&
           (view_.len == 0 || reinterpret_cast<std::uintptr_t>(view_.buf) % alignof(Number) == 0);
  }

  Py_buffer view_{};
};

}  // namespace curiopt::bindings

namespace nanobind::detail {

template <class Number>
struct type_caster<curiopt::Array<Number>> {
  NB_TYPE_CASTER(curiopt::Array<Number>, const_name("numpy.ndarray"))
  curiopt::bindings::Buffer<Number> buffer;

  bool from_python(handle given, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!buffer.open(given, 1)) return false;
    value = {buffer.data(), buffer.size(0)};
    return true;
  }
};

template <class Number>
struct type_caster<curiopt::Matrix<Number>> {
  NB_TYPE_CASTER(curiopt::Matrix<Number>, const_name("numpy.ndarray"))
  curiopt::bindings::Buffer<Number> buffer;

  bool from_python(handle given, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!buffer.open(given, 2)) return false;
    value = {buffer.data(), buffer.size(0), buffer.size(1)};
    return true;
  }
};

template <class Number>
struct type_caster<std::vector<Number>> {
  NB_TYPE_CASTER(std::vector<Number>, const_name("numpy.ndarray"))

  static handle from_cpp(const Value& numbers, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    // Looked up once, under the GIL. An initialiser's lock could deadlock with it.
    static PyObject *empty = nullptr, *type = nullptr;
    try {
      if (type == nullptr) {
        const module_ numpy = module_::import_("numpy");
        empty = object(numpy.attr("empty")).release().ptr();
        type = numpy.attr("dtype")(curiopt::bindings::kTypeName<Number>.data()).release().ptr();
      }
      object array = handle(empty)(numbers.size(), handle(type));
      curiopt::bindings::Buffer<Number> buffer;
      if (!buffer.open(array, 1)) return PyErr_NoMemory();
      std::ranges::copy(numbers, buffer.data());
      return array.release();
    } catch (python_error& error) {
      error.restore();
      return {};
    }
  }
};

// A struct with these fields, from a tuple of them.
template <class Struct, class... Fields>
struct FromTuple {
  NB_TYPE_CASTER(Struct, const_name("tuple"))
  make_caster<std::tuple<Fields...>> fields;

  bool from_python(handle given, uint32_t flags, cleanup_list* cleanup) noexcept {
    if (!fields.from_python(given, flags, cleanup)) return false;
    value = std::apply([](Fields... each) { return Struct{each...}; }, fields.operator std::tuple<Fields...>());
    return true;
  }
};

}  // namespace nanobind::detail
