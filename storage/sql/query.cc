#include "storage/sql/query.h"

#include <sqlite3.h>

#include "storage/sql/database.h"
#include "storage/sql/utf16.h"

namespace coldshard {
namespace {

int BindValue(sqlite3_stmt* statement, int index, const Value& value, bool utf16) {
  // A null pointer would bind NULL in place of an empty string or blob.
  const char* const bytes = value.bytes.empty() ? "" : value.bytes.data();
  switch (value.type) {
    case Type::kInteger:
      return sqlite3_bind_int64(statement, index, value.integer);
    case Type::kReal:
      return sqlite3_bind_double(statement, index, value.real());
    case Type::kBlob:
      return sqlite3_bind_blob64(statement, index, bytes, value.bytes.size(), SQLITE_STATIC);
    case Type::kText:
      if (utf16) {
        // SQLite strips one byte-order mark, so the text's own needs another in front of it.
        const std::u16string units = u'\ufeff' + Wtf8ToUtf16(value.bytes);
        return sqlite3_bind_text64(statement, index, reinterpret_cast<const char*>(units.data()),
                                   units.size() * sizeof(char16_t), SQLITE_TRANSIENT, SQLITE_UTF16);
      }
      return sqlite3_bind_text64(statement, index, bytes, value.bytes.size(), SQLITE_STATIC,
                                 SQLITE_UTF8);
    case Type::kNull:
      break;
  }
  return sqlite3_bind_null(statement, index);
}

}  // namespace

int Row::size() const { return sqlite3_column_count(statement_); }

Value Row::operator[](int column) const {
  // A connection has one thread at a time, so this unprotected value is safe to read.
  sqlite3_value* const value = sqlite3_column_value(statement_, column);
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) {
    return {};
  }
  if (type == SQLITE_INTEGER) {
    return Value::Integer(sqlite3_value_int64(value));
  }
  if (type == SQLITE_FLOAT) {
    return Value::Real(sqlite3_value_double(value));
  }
  if (type == SQLITE_TEXT && utf16_) {
    const auto* const units = static_cast<const char16_t*>(sqlite3_value_text16(value));
    converted_ = Utf16ToWtf8({units, sqlite3_value_bytes16(value) / sizeof(char16_t)});
    return Value::Text(converted_);
  }
  // Read as a blob even if it is text, which spares SQLite adding a terminator.
  const auto* const bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {type == SQLITE_TEXT ? Type::kText : Type::kBlob,
          0,
          {bytes, static_cast<size_t>(sqlite3_value_bytes(value))}};
}

int64_t Row::Int(int column) const { return sqlite3_column_int64(statement_, column); }

void Row::Encode(int first, int count, std::string& out) const {
  for (int column = first; column < first + count; ++column) {
    PutValue((*this)[column], out);
  }
}

Tuple Row::Columns(int first, int count) const {
  std::string bytes;
  Encode(first, count, bytes);
  return Tuple(std::move(bytes));
}

Query::Query(Database& database, const absl::StatusOr<Statement*>& statement)
    : database_(database),
      status_(statement.status()),
      statement_(statement.value_or(nullptr)),
      row_(statement_ == nullptr ? nullptr : statement_->handle, database.utf16()) {}

Query::Query(Query&& other) noexcept
    : database_(other.database_),
      status_(std::move(other.status_)),
      statement_(std::exchange(other.statement_, nullptr)),
      row_(std::move(other.row_)),
      bound_(other.bound_) {}

Query::~Query() {
  if (statement_ != nullptr) {
    database_.Release(statement_);
  }
}

void Query::Bind(const Value& value) {
  if (!status_.ok() || ++bound_ > sqlite3_bind_parameter_count(statement_->handle)) {
    return;
  }
  if (const int code = BindValue(statement_->handle, bound_, value, database_.utf16());
      code != SQLITE_OK) {
    status_ = database_.Failure(code);
  }
}

void Query::Bind(Spread tuple) {
  for (ByteReader in(tuple.bytes); !in.empty();) {
    Bind(ReadValue(in));
  }
}

bool Query::Step() {
  if (!status_.ok()) {
    return false;
  }
  const int code = sqlite3_step(statement_->handle);
  if (code != SQLITE_ROW && code != SQLITE_DONE) {
    status_ = database_.Failure(code);
  }
  return code == SQLITE_ROW;
}

absl::Status Query::Run() && {
  while (Step()) {
  }
  return status_;
}

absl::StatusOr<int64_t> Query::Changes() && {
  sqlite3* const connection = database_.handle();
  RETURN_IF_ERROR(std::move(*this).Run());
  return int64_t{sqlite3_changes64(connection)};
}

absl::StatusOr<int64_t> Query::Int() && {
  const int64_t value = Step() ? row_.Int(0) : 0;
  RETURN_IF_ERROR(status_);
  return value;
}

absl::StatusOr<bool> Query::Exists() && {
  const bool found = Step();
  RETURN_IF_ERROR(status_);
  return found;
}

}  // namespace coldshard
