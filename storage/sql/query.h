// One run of one SQL statement. Database::Sql makes these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/status.h"
#include "storage/codec/tuple.h"
#include "storage/sql/binder.h"

struct sqlite3_stmt;

namespace coldshard {

class Database;

// The current result row. What it returns is valid until the next row.
class Row {
 public:
  Row(sqlite3_stmt* statement, bool utf16) : statement_(statement), utf16_(utf16) {}

  int size() const;

  // Exactly what is stored. In a UTF-16 database, text is valid only until the next call.
  Value operator[](int column) const;

  int64_t Int(int column) const;
  std::string String(int column) const { return std::string((*this)[column].bytes); }
  template <typename Enum>
  Enum As(int column) const {
    return static_cast<Enum>(Int(column));
  }

  // Appends `count` columns from `first` on, as a tuple.
  void Encode(int first, int count, std::string& out) const;
  Tuple Columns(int first, int count) const;

 private:
  sqlite3_stmt* statement_;
  bool utf16_;
  mutable std::string converted_;
};

// Binds each value of an encoded tuple to a parameter of its own.
struct Spread {
  explicit Spread(std::string_view encoded) : bytes(encoded) {}
  explicit Spread(const Tuple& tuple) : bytes(tuple.bytes()) {}
  std::string_view bytes;
};

// Arguments are not copied, so a Query is run within the expression that made it.
class [[nodiscard]] Query : public Binder<Query> {
 public:
  struct Statement {
    sqlite3_stmt* handle = nullptr;
    bool cached = false;
    bool running = false;
  };

  Query(Database& database, const absl::StatusOr<Statement*>& statement);
  Query(Query&& other) noexcept;
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  Query& operator=(Query&&) = delete;
  ~Query();

  // Each binds the next parameter. Those past the statement's last are ignored.
  void Bind(const Value& value);
  void Bind(Spread tuple);
  using Binder::Bind;

  absl::Status Run() &&;

  // Runs it, and returns how many rows it inserted, updated or deleted.
  absl::StatusOr<int64_t> Changes() &&;

  // The first column of the first row; 0 if that is NULL or there is no row.
  absl::StatusOr<int64_t> Int() &&;

  absl::StatusOr<bool> Exists() &&;

  // Calls `visit(const Row&)`, which returns nothing or a status, for each row.
  template <typename Visit>
  absl::Status Each(const Visit& visit) && {
    while (Step()) {
      if constexpr (std::is_void_v<decltype(visit(row_))>) {
        visit(row_);
      } else {
        RETURN_IF_ERROR(visit(row_));
      }
    }
    return status_;
  }

  // Calls `visit(const Row&)` for each row, until it returns false.
  template <typename Visit>
  absl::Status While(const Visit& visit) && {
    while (Step() && visit(row_)) {
    }
    return status_;
  }

  // `read(const Row&)` of the first row, if there is one.
  template <typename Read>
  auto First(
      const Read& read) && -> absl::StatusOr<std::optional<std::invoke_result_t<Read, Row&>>> {
    std::optional<std::invoke_result_t<Read, Row&>> first;
    if (Step()) {
      first = read(row_);
    }
    RETURN_IF_ERROR(status_);
    return first;
  }

  // `read(const Row&)` of every row.
  template <typename Read>
  auto All(const Read& read) && -> absl::StatusOr<std::vector<std::invoke_result_t<Read, Row&>>> {
    std::vector<std::invoke_result_t<Read, Row&>> all;
    while (Step()) {
      all.push_back(read(row_));
    }
    RETURN_IF_ERROR(status_);
    return all;
  }

 private:
  // False at the end, and on a failure, which it leaves in status_.
  bool Step();

  Database& database_;
  absl::Status status_;
  Statement* statement_;
  Row row_;
  int bound_ = 0;
};

// For First and All.
inline Tuple WholeRow(const Row& row) { return row.Columns(0, row.size()); }
inline std::string FirstString(const Row& row) { return row.String(0); }

}  // namespace coldshard
