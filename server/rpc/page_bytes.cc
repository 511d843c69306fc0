#include "server/rpc/page_bytes.h"

#include <vector>

#include "base/text.h"
#include "coldshard/v1/feed.pb.h"
#include "coldshard/v1/sessions.pb.h"
#include "server/rpc/convert.h"

namespace coldshard {
namespace {

constexpr size_t kUsualFramingBytes = 64;  // Of one row or change.

// Our varints and fixed numbers are protobuf's.
enum class WireType { kVarint = 0, kFixed64 = 1, kBytes = 2 };

void PutTag(int field, WireType type, std::string& out) { PutVarint(field << 3 | Raw(type), out); }

void PutBytesField(int field, std::string_view bytes, std::string& out) {
  PutTag(field, WireType::kBytes, out);
  PutString(bytes, out);
}

// The fields of a v1::Value, up to the bytes of its text or blob.
void PutValueHeading(const Value& value, std::string& out) {
  switch (value.type) {
    case Type::kNull:
      return;
    case Type::kInteger:
      PutTag(v1::Value::kIntegerFieldNumber, WireType::kVarint, out);
      return PutVarint(static_cast<uint64_t>(value.integer), out);
    case Type::kReal:
      PutTag(v1::Value::kRealFieldNumber, WireType::kFixed64, out);
      return PutFixed64(static_cast<uint64_t>(value.integer), out);
    case Type::kText:
      PutTag(
          IsValidUtf8(value.bytes) ? v1::Value::kTextFieldNumber : v1::Value::kRawTextFieldNumber,
          WireType::kBytes, out);
      return PutVarint(value.bytes.size(), out);
    case Type::kBlob:
      PutTag(v1::Value::kBlobFieldNumber, WireType::kBytes, out);
      return PutVarint(value.bytes.size(), out);
  }
}

void PutValueFields(int field, std::string_view tuple, std::string& out) {
  std::string heading;
  for (ByteReader in(tuple); !in.empty();) {
    const Value value = ReadValue(in);
    heading.clear();
    PutValueHeading(value, heading);
    PutTag(field, WireType::kBytes, out);
    PutVarint(heading.size() + value.bytes.size(), out);
    out.append(heading).append(value.bytes);
  }
}

void PutChange(const Change& change, std::string_view table, std::string& out) {
  using Sent = v1::FeedChange;
  const std::string_view row_op = change.row.empty() ? "delete" : "upsert";
  PutTag(Sent::kRevisionFieldNumber, WireType::kVarint, out);
  PutVarint(change.revision, out);
  PutBytesField(Sent::kOpFieldNumber, change.kind == nullptr ? change.event : row_op, out);
  PutBytesField(Sent::kTableFieldNumber, table, out);
  PutValueFields(Sent::kKeyFieldNumber, change.key, out);
  PutValueFields(Sent::kValuesFieldNumber, change.row, out);
}

v1::FeedPage WithoutChanges(const FeedPage& page) {
  v1::FeedPage out;
  for (const FeedKind* kind : page.kinds) {
    v1::FeedTable& table = *out.add_tables();
    table.set_name(AsProtoString(kind->name()));
    for (const ColumnInfo& column : kind->table->info->columns) {
      table.add_columns(AsProtoString(column.name));
    }
    for (const IndexColumn& column : kind->key) {
      table.add_key_columns(AsProtoString(column.name));
    }
  }
  out.set_cursor(page.cursor);
  out.set_caught_up(page.caught_up);
  return out;
}

}  // namespace

std::string SerializeRow(std::string_view tuple) {
  std::string out;
  out.reserve(tuple.size() + kUsualFramingBytes);
  PutValueFields(v1::Row::kValuesFieldNumber, tuple, out);
  return out;
}

std::string SerializeFeedPage(const FeedPage& page) {
  std::vector<std::string> names;
  for (const FeedKind& kind : page.schema->feed->kinds) {
    names.push_back(AsProtoString(kind.name()));
  }
  const std::string anchor = page.schema->anchor == nullptr ? "" : names[0];
  std::string out = WithoutChanges(page).SerializeAsString();
  size_t bytes = 0;
  for (const Change& change : page.changes) {
    bytes += change.bytes() + kUsualFramingBytes;
  }
  out.reserve(out.size() + bytes);
  std::string fields;
  for (const Change& change : page.changes) {
    fields.clear();
    PutChange(change, change.kind == nullptr ? anchor : names[change.kind->position], fields);
    PutBytesField(v1::FeedPage::kChangesFieldNumber, fields, out);
  }
  return out;
}

}  // namespace coldshard
