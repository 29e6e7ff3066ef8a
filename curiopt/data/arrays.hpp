// Views of NumPy's arrays, as the loops see them.
//
// Much of what a loop follows is as large as the model, and may come from a file. Checking all of it would cost
// more than a call does, so a view checks each index as it is used, and throws.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

namespace curiopt {

using Int = std::int64_t;
using Code = std::int32_t;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

[[noreturn]] inline void refuse() { throw std::invalid_argument("an array's size or index does not fit the others"); }

inline void require(bool fits) {
  if (!fits) [[unlikely]] {
    refuse();
  }
}

template <class Number>
class Array {
 public:
  Array() = default;
  Array(Number* data, Int size) : data_(data), size_(size) {}
  explicit Array(std::vector<std::remove_const_t<Number>>& numbers) : Array(numbers.data(), std::ssize(numbers)) {}

  [[nodiscard]] Int size() const { return size_; }
  [[nodiscard]] Number* begin() const { return data_; }
  [[nodiscard]] Number* end() const { return data_ + size_; }

  Number& operator[](Int index) const {
    require(static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(size_));
    return data_[index];
  }

  [[nodiscard]] Array slice(Int first, Int last) const {
    require(0 <= first && first <= last && last <= size_);
    return {data_ + first, last - first};
  }

  // What one owner has, where the owners' parts lie end to end.
  [[nodiscard]] Array part(Array<const Int> starts, Int owner) const {
    const Int first = starts[owner];
    return slice(first, starts[owner + 1]);
  }

 private:
  Number* data_ = nullptr;
  Int size_ = 0;
};

template <class Number>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Number* data, Int height, Int width) : data_(data), height_(height), width_(width) {}

  [[nodiscard]] Int height() const { return height_; }
  [[nodiscard]] Int width() const { return width_; }

  Array<Number> operator[](Int row) const {
    require(static_cast<std::uint64_t>(row) < static_cast<std::uint64_t>(height_));
    return {data_ + row * width_, width_};
  }

 private:
  Number* data_ = nullptr;
  Int height_ = 0, width_ = 0;
};

using Ints = Array<const Int>;
using Codes = Array<const Code>;
using Floats = Array<const double>;
using Singles = Array<const float>;

}  // namespace curiopt
