// Values on their way to PostgreSQL and back.
#pragma once

#include <libpq-fe.h>

#include <string>
#include <vector>

#include "storage/journal/txn.h"

namespace coldshard::postgres {

// A statement's arguments, as the arrays that libpq takes.
class Arguments {
 public:
  explicit Arguments(const Tuple& encoded);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  int size() const { return static_cast<int>(types_.size()); }
  const std::vector<Oid>& types() const { return types_; }
  const char* const* values() const { return values_.data(); }
  const int* lengths() const { return lengths_.data(); }
  const int* formats() const { return formats_.data(); }

 private:
  std::vector<std::string> bytes_;
  std::vector<Oid> types_;
  std::vector<const char*> values_;
  std::vector<int> lengths_;
  std::vector<int> formats_;
};

// Of a result in text format. A boolean is 0 or 1, and a sum is an integer, as in SQLite.
JournalAnswer ReadAnswer(PGresult* result);

}  // namespace coldshard::postgres
