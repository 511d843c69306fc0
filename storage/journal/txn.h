// One transaction of the journal, on whichever database keeps it.
//
// Statements are written once, in SQL that both SQLite and PostgreSQL accept:
//   - Parameters are `?` or `?N`. Values are integers, text, blobs and NULL; a bool is 0 or 1, so
//     compare it. Text may hold any bytes.
//   - An upsert names its key, `ON CONFLICT (a, b)`, and qualifies the old row's columns.
//   - A statement that fails ends the transaction. Ask first, or use `ON CONFLICT DO NOTHING`.
//   - `INDEXED BY` may be used: PostgreSQL is not shown it.
//
// Each wait for an answer can be a trip over the network. Run does not wait, and Batch waits once.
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

namespace coldshard {

// Valid for as long as `encoded`.
class JournalRow {
 public:
  explicit JournalRow(const Tuple& encoded) : values_(encoded.values()) {}

  const Value& operator[](int column) const { return values_[column]; }

  // NULL reads as 0, or as empty.
  int64_t Int(int column) const { return values_[column].integer; }
  std::string String(int column) const { return std::string(values_[column].bytes); }
  template <typename Enum>
  Enum As(int column) const {
    return static_cast<Enum>(Int(column));
  }

 private:
  std::vector<Value> values_;
};

struct JournalAnswer {
  std::vector<Tuple> rows;
  int64_t changes = 0;  // For an INSERT, UPDATE or DELETE.

  // `read(const JournalRow&)` of the first row, if there is one.
  template <typename Read>
  std::optional<std::invoke_result_t<Read, JournalRow>> First(const Read& read) const {
    return rows.empty() ? std::nullopt : std::optional(read(JournalRow(rows[0])));
  }
};

class JournalTxn;

// One statement and its arguments. JournalTxn::Sql makes these.
class [[nodiscard]] JournalQuery : public Binder<JournalQuery> {
 public:
  JournalQuery(JournalTxn& txn, std::string sql) : txn_(txn), sql_(std::move(sql)) {}

  // Each binds the next parameter.
  void Bind(const Value& value) { arguments_.Append(value); }
  using Binder::Bind;

  // Does not wait. Its failure may be reported by a later call instead, or by the commit.
  absl::Status Run() &&;

  // Its rows are all held in memory, so a large table is read in pages.
  absl::StatusOr<JournalAnswer> Answer() &&;

  // How many rows it inserted, updated or deleted.
  absl::StatusOr<int64_t> Changes() &&;

  // The first column of the first row; 0 if that is NULL or there is no row.
  absl::StatusOr<int64_t> Int() &&;

  absl::StatusOr<bool> Exists() &&;

  // Calls `visit(const JournalRow&)` for each row.
  template <typename Visit>
  absl::Status Each(const Visit& visit) && {
    ASSIGN_OR_RETURN(const JournalAnswer answer, std::move(*this).Answer());
    for (const Tuple& row : answer.rows) {
      visit(JournalRow(row));
    }
    return absl::OkStatus();
  }

  // `read(const JournalRow&)` of the first row, if there is one.
  template <typename Read>
  absl::StatusOr<std::optional<std::invoke_result_t<Read, JournalRow>>> First(const Read& read) && {
    ASSIGN_OR_RETURN(const JournalAnswer answer, std::move(*this).Answer());
    return answer.First(read);
  }

  // `read(const JournalRow&)` of every row.
  template <typename Read>
  absl::StatusOr<std::vector<std::invoke_result_t<Read, JournalRow>>> All(const Read& read) && {
    std::vector<std::invoke_result_t<Read, JournalRow>> all;
    RETURN_IF_ERROR(
        std::move(*this).Each([&](const JournalRow& row) { all.push_back(read(row)); }));
    return all;
  }

 private:
  friend class JournalTxn;

  JournalTxn& txn_;
  std::string sql_;
  Tuple arguments_;
};

// One thread at a time. Statements take effect in the order in which they were sent.
class JournalTxn {
 public:
  JournalTxn() = default;
  JournalTxn(const JournalTxn&) = delete;
  JournalTxn& operator=(const JournalTxn&) = delete;
  virtual ~JournalTxn() = default;

  // One statement, with `arguments` bound to its parameters in order.
  template <typename... Arguments>
  JournalQuery Sql(std::string sql, const Arguments&... arguments) {
    JournalQuery query(*this, std::move(sql));
    (query.Bind(arguments), ...);
    return query;
  }

  // The answer to `query_for(item)`, a JournalQuery, for each item.
  template <typename Items, typename QueryFor>
  absl::StatusOr<std::vector<JournalAnswer>> Batch(const Items& items, const QueryFor& query_for) {
    std::vector<JournalAnswer> answers(items.size());
    auto answer = answers.begin();
    for (const auto& item : items) {
      const JournalQuery query = query_for(item);
      RETURN_IF_ERROR(Send(query.sql_, query.arguments_, &*answer++));
    }
    RETURN_IF_ERROR(Await());
    return answers;
  }

 protected:
  friend class JournalQuery;

  // Starts a statement. `answer`, which may be null, is filled by the time that Await returns OK.
  // Once either has failed, no answer is touched again.
  virtual absl::Status Send(const std::string& sql, const Tuple& arguments,
                            JournalAnswer* answer) = 0;
  virtual absl::Status Await() = 0;
};

// For First and All.
inline std::string FirstText(const JournalRow& row) { return row.String(0); }

}  // namespace coldshard
