#pragma once

#include <cstdint>
#include <string_view>

#include "server/coordinator/options.h"

namespace coldshard {

// What one tick of the sweep may still take on. A real tick and a dry run both go by it.
class TickBudget {
 public:
  explicit TickBudget(const SweepOptions& options)
      : row_budget_(options.row_budget), session_ceiling_(options.session_ceiling) {}

  // The limit that rules out a session of this size, or nothing. The first session always fits, so
  // one above the budget is still taken, alone.
  std::string_view LimitOn(int64_t rows) const {
    if (sessions_ >= session_ceiling_) {
      return "session ceiling";
    }
    return sessions_ > 0 && rows_ + rows > row_budget_ ? "row budget" : "";
  }

  void Charge(int64_t rows) {
    ++sessions_;
    rows_ += rows;
  }

  int64_t rows() const { return rows_; }

 private:
  int64_t row_budget_;
  int64_t session_ceiling_;
  int64_t sessions_ = 0;
  int64_t rows_ = 0;
};

}  // namespace coldshard
