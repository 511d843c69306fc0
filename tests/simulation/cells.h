#pragma once

#include <string_view>

#include "storage/codec/tuple.h"
#include "tests/audit/file.h"

namespace coldshard::simulation {

// A tuple that the product returned, as the audit compares it.
inline audit::Cells ToCells(std::string_view tuple) {
  audit::Cells cells;
  for (const Value& value : DecodeTuple(tuple)) {
    if (value.type == Type::kInteger) {
      cells.push_back(audit::Cell::Integer(value.integer));
    } else if (value.type == Type::kReal) {
      cells.push_back(audit::Cell::Real(value.real()));
    } else if (value.is_null()) {
      cells.emplace_back();
    } else {
      cells.push_back(
          {value.type == Type::kText ? SQLITE_TEXT : SQLITE_BLOB, std::string(value.bytes)});
    }
  }
  return cells;
}

}  // namespace coldshard::simulation
