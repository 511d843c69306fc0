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

// A v1::FeedColumn.
class ColumnFields {
 public:
  void Add(const Value& value) {
    const auto number = static_cast<uint64_t>(value.integer);
    if (value.type == Type::kNull) {
      types_ += 'n';
    } else if (value.type == Type::kInteger) {
      types_ += 'i';
      integers_ += Heading().Varint(number).bytes();
    } else if (value.type == Type::kReal) {
      types_ += 'r';
      reals_ += Heading().Fixed64(number).bytes();
    } else if (value.type == Type::kText && IsValidUtf8(value.bytes)) {
      types_ += 't';
      PutBytesField(v1::FeedColumn::kTextsFieldNumber, value.bytes, strings_);
    } else {
      types_ += value.type == Type::kBlob ? 'b' : 'x';
      PutBytesField(v1::FeedColumn::kBlobsFieldNumber, value.bytes, strings_);
    }
  }

  // The field that holds it, in two parts, so that its strings are copied only once more.
  std::string Head() const {
    std::string fields;
    PutBytesField(v1::FeedColumn::kTypesFieldNumber, types_, fields);
    PutBytesField(v1::FeedColumn::kIntegersFieldNumber, integers_, fields);
    PutBytesField(v1::FeedColumn::kRealsFieldNumber, reals_, fields);
    return fields.insert(
        0, Heading()
               .Length(v1::FeedUpserts::kColumnsFieldNumber, fields.size() + strings_.size())
               .bytes());
  }
  std::string_view tail() const { return strings_; }

 private:
  std::string types_;
  std::string integers_;
  std::string reals_;
  std::string strings_;
};

// A v1::FeedUpserts.
class UpsertFields {
 public:
  void Add(const Change& change) {
    revisions_ += Heading().Varint(change.revision).bytes();
    size_t position = 0;
    for (ByteReader in(change.row); !in.empty(); ++position) {
      (position < columns_.size() ? columns_[position] : columns_.emplace_back())
          .Add(ReadValue(in));
    }
  }

  void PutIfAny(std::string_view table, std::string& out) const {
    if (revisions_.empty()) {
      return;
    }
    std::string fields;
    PutBytesField(v1::FeedUpserts::kTableFieldNumber, table, fields);
    PutBytesField(v1::FeedUpserts::kRevisionsFieldNumber, revisions_, fields);
    size_t size = fields.size();
    std::vector<std::string> heads;
    heads.reserve(columns_.size());
    for (const ColumnFields& column : columns_) {
      size += heads.emplace_back(column.Head()).size() + column.tail().size();
    }
    out.append(Heading().Length(v1::FeedPage::kUpsertsFieldNumber, size).bytes()).append(fields);
    for (size_t i = 0; i < columns_.size(); ++i) {
      out.append(heads[i]).append(columns_[i].tail());
    }
  }

 private:
  std::string revisions_;
  std::vector<ColumnFields> columns_;
};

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

std::string SerializeFeedPage(const FeedPage& page, bool by_column) {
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
  std::vector<UpsertFields> upserts(names.size());
  std::string fields;
  for (const Change& change : page.changes) {
    if (by_column && !change.row.empty()) {
      upserts[change.kind->position].Add(change);
      continue;
    }
    fields.clear();
    PutChange(change, change.kind == nullptr ? anchor : names[change.kind->position], fields);
    PutBytesField(v1::FeedPage::kChangesFieldNumber, fields, out);
  }
  for (size_t i = 0; i < upserts.size(); ++i) {
    upserts[i].PutIfAny(names[i], out);
  }
  return out;
}

}  // namespace coldshard
