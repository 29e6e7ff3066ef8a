// A dense square matrix that grows and shrinks at its end. Each row is padded with zeros.
#pragma once

#include <algorithm>
#include <vector>

#include "program/loops.hpp"

namespace curiopt {

class Square {
 public:
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int width() const { return loops::padded(size_); }
  [[nodiscard]] int stride() const { return width(); }
  double* operator[](int row) { return cells_.data() + std::ptrdiff_t{row} * stride(); }
  const double* operator[](int row) const { return cells_.data() + std::ptrdiff_t{row} * stride(); }

  // The cells are then to be written, padding included.
  void reshape(int size) {
    size_ = size;
    const auto needed = static_cast<std::size_t>(width()) * width();
    if (cells_.size() < needed) cells_.resize(2 * needed);
  }

  void zero(int size) {
    reshape(size);
    std::fill_n(cells_.begin(), size_ * stride(), 0.0);
  }

  // Adds a row and a column of zeros.
  void grow() {
    const std::ptrdiff_t old = stride();
    reshape(size_ + 1);
    for (int row = size_ - 2; row >= 0 && stride() != old; --row) {
      if (row > 0) std::copy_backward(&cells_[row * old], &cells_[row * old] + old, (*this)[row] + old);
      std::fill((*this)[row] + old, (*this)[row] + stride(), 0.0);
    }
    std::fill_n((*this)[size_ - 1], stride(), 0.0);
  }

  // Puts the last row and column in the place of these.
  void remove(int place) {
    const int last = size_ - 1;
    const std::ptrdiff_t old = stride();
    if (place != last) std::copy_n((*this)[last], old, (*this)[place]);
    for (int row = 0; row < last; ++row) {
      (*this)[row][place] = (*this)[row][last];
      (*this)[row][last] = 0;
    }
    --size_;
    for (int row = 1; row < size_ && stride() != old; ++row) {
      std::copy(&cells_[row * old], &cells_[row * old] + stride(), (*this)[row]);
    }
  }

 private:
  std::vector<double> cells_;
  int size_ = 0;
};

}  // namespace curiopt
