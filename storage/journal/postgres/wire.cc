#include "storage/journal/postgres/wire.h"

#include <charconv>
#include <memory>
#include <string_view>

#include "storage/journal/postgres/dialect.h"

namespace coldshard::postgres {
namespace {

// From pg_type, where they never change.
constexpr Oid kInferred = 0;
constexpr Oid kBool = 16;
constexpr Oid kBytea = 17;
constexpr Oid kInt8 = 20;
constexpr Oid kInt4 = 23;
constexpr Oid kText = 25;
constexpr Oid kNumeric = 1700;

constexpr int kTextFormat = 0;
constexpr int kBinaryFormat = 1;

int64_t ParseInteger(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

void AppendCell(Oid type, const char* text, Tuple& row) {
  if (type == kBool) {
    row.Append(Value::Integer(*text == 't' ? 1 : 0));
  } else if (type == kInt8 || type == kInt4 || type == kNumeric) {
    row.Append(Value::Integer(ParseInteger(text)));
  } else if (type == kBytea) {
    size_t size = 0;
    const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
        PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
    row.Append(Value::Blob({reinterpret_cast<const char*>(bytes.get()), size}));
  } else {
    row.Append(Value::Text(UnescapeText(text)));
  }
}

}  // namespace

Arguments::Arguments(const Tuple& encoded) {
  const std::vector<Value> values = encoded.values();
  bytes_.reserve(values.size());  // So that what values_ points to stays where it is.
  for (const Value& value : values) {
    if (value.type == Type::kInteger) {
      types_.push_back(kInt8);
      bytes_.push_back(std::to_string(value.integer));
    } else if (value.type == Type::kText) {
      types_.push_back(kText);
      bytes_.push_back(EscapeText(value.bytes));
    } else {
      types_.push_back(value.is_null() ? kInferred : kBytea);
      bytes_.emplace_back(value.bytes);
    }
    values_.push_back(value.is_null() ? nullptr : bytes_.back().c_str());
    lengths_.push_back(static_cast<int>(bytes_.back().size()));
    formats_.push_back(value.type == Type::kBlob ? kBinaryFormat : kTextFormat);
  }
}

JournalAnswer ReadAnswer(PGresult* result) {
  JournalAnswer answer{.changes = ParseInteger(PQcmdTuples(result))};
  for (int i = 0; i < PQntuples(result); ++i) {
    Tuple& row = answer.rows.emplace_back();
    for (int column = 0; column < PQnfields(result); ++column) {
      if (PQgetisnull(result, i, column) != 0) {
        row.Append({});
      } else {
        AppendCell(PQftype(result, column), PQgetvalue(result, i, column), row);
      }
    }
  }
  return answer;
}

}  // namespace coldshard::postgres
