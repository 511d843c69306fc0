#include "server/rpc/page_bytes.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <vector>

#include "base/text.h"
#include "coldshard/v1/feed.pb.h"
#include "coldshard/v1/sessions.pb.h"
#include "server/rpc/convert.h"

namespace coldshard {
namespace {

constexpr size_t kUsualFramingBytes = 64;  // Of one row or change.

using Coded = google::protobuf::io::CodedOutputStream;

enum class WireType { kVarint = 0, kFixed64 = 1, kBytes = 2 };

// Tags, numbers and lengths, gathered so that a string grows once for several of them.
class Heading {
 public:
  Heading& Tag(int field, WireType type) { return Varint(field << 3 | Raw(type)); }
  Heading& Length(int field, size_t size) { return Tag(field, WireType::kBytes).Varint(size); }
  Heading& Varint(uint64_t number) { return EndAt(Coded::WriteVarint64ToArray(number, end())); }
  Heading& Fixed64(uint64_t bits) { return EndAt(Coded::WriteLittleEndian64ToArray(bits, end())); }

  std::string_view bytes() const { return {reinterpret_cast<const char*>(bytes_.data()), size_}; }

 private:
  uint8_t* end() { return bytes_.data() + size_; }
  Heading& EndAt(const uint8_t* end) {
    size_ = end - bytes_.data();
    return *this;
  }

  std::array<uint8_t, 32> bytes_;  // Two tags, each with a number.
  size_t size_ = 0;
};

void PutBytesField(int field, std::string_view bytes, std::string& out) {
  out.append(Heading().Length(field, bytes.size()).bytes()).append(bytes);
}

// A field that holds a v1::Value, up to the bytes of its text or blob. Each of a value's own tags
// takes one byte.
Heading HeadingOf(int field, const Value& value) {
  const auto number = static_cast<uint64_t>(value.integer);
  const size_t size = value.bytes.size();
  Heading heading;
  if (value.type == Type::kNull) {
    heading.Length(field, 0);
  } else if (value.type == Type::kInteger) {
    heading.Length(field, 1 + Coded::VarintSize64(number));
    heading.Tag(v1::Value::kIntegerFieldNumber, WireType::kVarint).Varint(number);
  } else if (value.type == Type::kReal) {
    heading.Length(field, 1 + sizeof(number));
    heading.Tag(v1::Value::kRealFieldNumber, WireType::kFixed64).Fixed64(number);
  } else {
    heading.Length(field, 1 + Coded::VarintSize64(size) + size);
    heading.Length(value.type == Type::kBlob  ? v1::Value::kBlobFieldNumber
                   : IsValidUtf8(value.bytes) ? v1::Value::kTextFieldNumber
                                              : v1::Value::kRawTextFieldNumber,
                   size);
  }
  return heading;
}

void PutValueFields(int field, std::string_view tuple, std::string& out) {
  for (ByteReader in(tuple); !in.empty();) {
    const Value value = ReadValue(in);
    out.append(HeadingOf(field, value).bytes());
    if (!value.bytes.empty()) {
      out.append(value.bytes);
    }
  }
}

void PutChange(const Change& change, std::string_view table, std::string& out) {
  using Sent = v1::FeedChange;
  const std::string_view row_op = change.row.empty() ? "delete" : "upsert";
  out.append(
      Heading().Tag(Sent::kRevisionFieldNumber, WireType::kVarint).Varint(change.revision).bytes());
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
