#include "client/cli/json.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "base/status.h"
#include "client/cli/format.h"
#include "client/client.h"

namespace coldshard::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Json = nlohmann::ordered_json;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json ValueToJson(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kInteger:
      return value.integer();
    case v1::Value::kReal:
      if (std::isinf(value.real())) {
        return {{"real", value.real() > 0 ? "Infinity" : "-Infinity"}};
      }
      return value.real();
    case v1::Value::kText:
      return value.text();
    case v1::Value::kBlob:
      return {{"blob", absl::Base64Escape(value.blob())}};
    case v1::Value::kRawText:
      return {{"raw_text", absl::Base64Escape(value.raw_text())}};
    case v1::Value::KIND_NOT_SET:
      break;
  }
  return nullptr;
}

Json MessageToJson(const Message& message);

// The field's value; or, if it is repeated, its element `i`.
Json FieldToJson(const Message& message, const FieldDescriptor* field, int i = 0) {
  using Reflection = google::protobuf::Reflection;
  const auto get = [&](auto single, auto repeated) {
    const Reflection& reflection = *message.GetReflection();
    return field->is_repeated() ? (reflection.*repeated)(message, field, i)
                                : (reflection.*single)(message, field);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return get(&Reflection::GetInt32, &Reflection::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return get(&Reflection::GetInt64, &Reflection::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return get(&Reflection::GetFloat, &Reflection::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return get(&Reflection::GetBool, &Reflection::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_STRING:
      return get(&Reflection::GetString, &Reflection::GetRepeatedString);
    case FieldDescriptor::CPPTYPE_ENUM:
      return FormatEnum(*field->enum_type(),
                        get(&Reflection::GetEnumValue, &Reflection::GetRepeatedEnumValue));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
  return MessageToJson(field->is_repeated()
                           ? message.GetReflection()->GetRepeatedMessage(message, field, i)
                           : message.GetReflection()->GetMessage(message, field));
}

Json RepeatedToJson(const Message& message, const FieldDescriptor* field) {
  Json items = Json::array();
  for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i) {
    items.push_back(FieldToJson(message, field, i));
  }
  if (!field->is_map()) {
    return items;
  }
  std::map<std::string, Json> sorted;
  for (const Json& entry : items) {
    sorted[entry["key"].get<std::string>()] = entry["value"];
  }
  return sorted;
}

Json MessageToJson(const Message& message) {
  const auto* type = message.GetDescriptor();
  if (type == v1::Value::descriptor()) {
    return ValueToJson(static_cast<const v1::Value&>(message));
  }
  if (type == v1::SessionKey::descriptor()) {
    return RepeatedToJson(message, type->field(0));
  }
  Json object = Json::object();
  for (int i = 0; i < type->field_count(); ++i) {
    const FieldDescriptor* field = type->field(i);
    const bool is_key = field->message_type() == v1::SessionKey::descriptor();
    const std::string name = is_key ? "session" : std::string(field->name());
    if (field->is_repeated()) {
      object[name] = RepeatedToJson(message, field);
    } else if (!field->has_presence() || message.GetReflection()->HasField(message, field)) {
      object[name] = FieldToJson(message, field);
    }
  }
  return object;
}

absl::Status BadMutation(std::string_view problem) {
  return Error(Reason::kBadRequest, problem,
               R"(write one mutation a line: {"op":"update","table":"t","values":{"a":1},)"
               R"("where":{"id":7}})");
}

std::optional<v1::Value> TaggedValueFromJson(const std::string& tag, const std::string& text) {
  if (tag == "real" && (text == "Infinity" || text == "-Infinity")) {
    return RealValue((text[0] == '-' ? -1 : 1) * std::numeric_limits<double>::infinity());
  }
  std::string bytes;
  if ((tag != "blob" && tag != "raw_text") || !absl::Base64Unescape(text, &bytes)) {
    return std::nullopt;
  }
  return tag == "blob" ? BlobValue(bytes) : TextValue(bytes);
}

std::optional<v1::Value> ValueFromJson(const Json& json) {
  if (json.is_null()) {
    return v1::Value();
  }
  if (json.is_string()) {
    return TextValue(json.get_ref<const std::string&>());
  }
  if (json.is_number_float()) {
    return RealValue(json.get<double>());
  }
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) {
    return std::nullopt;
  }
  if (json.is_number_integer()) {
    return IntegerValue(json.get<int64_t>());
  }
  if (json.is_boolean()) {
    return IntegerValue(json.get<bool>() ? 1 : 0);
  }
  if (json.is_object() && json.size() == 1 && json.front().is_string()) {
    return TaggedValueFromJson(json.begin().key(), json.front().get<std::string>());
  }
  return std::nullopt;
}

absl::Status ColumnsFromJson(const Json& json, google::protobuf::Map<std::string, v1::Value>& out) {
  for (const auto& column : json.items()) {
    std::optional<v1::Value> value = ValueFromJson(column.value());
    if (!value) {
      return Error(Reason::kBadRequest,
                   fmt::format("the value of `{}` is not one that SQLite stores", column.key()),
                   R"(give null, a 64-bit number, a string, or {"blob":"BASE64"})");
    }
    out[column.key()] = *std::move(value);
  }
  return absl::OkStatus();
}

v1::Operation OperationFromJson(const Json& json) {
  v1::Operation operation = v1::OPERATION_UNSPECIFIED;
  v1::Operation_Parse("OPERATION_" + absl::AsciiStrToUpper(json.get<std::string>()), &operation);
  return operation;
}

}  // namespace

std::string ToJson(const Message& message) { return Dump(MessageToJson(message)); }

std::string RowToJson(const std::string& table,
                      const google::protobuf::RepeatedPtrField<std::string>& columns,
                      const v1::Row& row) {
  Json line = {{"table", table}};
  Json& values = line["columns"];
  for (int i = 0; i < columns.size(); ++i) {
    values[columns[i]] = ValueToJson(row.values(i));
  }
  return Dump(line);
}

std::string ChangeToJson(const v1::FeedChange& change,
                         const google::protobuf::RepeatedPtrField<std::string>& columns) {
  Json line = Json::object();
  line["op"] = change.op();
  line["table"] = change.table();
  Json& key = line["key"] = Json::array();
  for (const v1::Value& value : change.key()) {
    key.push_back(ValueToJson(value));
  }
  line["revision"] = change.revision();
  for (int i = 0; i < std::min(columns.size(), change.values_size()); ++i) {
    line["columns"][columns[i]] = ValueToJson(change.values(i));
  }
  return Dump(line);
}

absl::StatusOr<v1::Mutation> MutationFromJson(std::string_view line) {
  // No mutation is nested further, and copying a value recurses once a level.
  constexpr int kMaxDepth = 3;
  const Json json = Json::parse(
      line, [](int depth, Json::parse_event_t, Json&) { return depth <= kMaxDepth; },
      /*allow_exceptions=*/false);
  if (!json.is_object()) {
    return BadMutation("this is not a JSON object");
  }
  v1::Mutation mutation;
  for (const auto& field : json.items()) {
    const Json& value = field.value();
    if (field.key() == "op" && value.is_string()) {
      mutation.set_operation(OperationFromJson(value));
    } else if (field.key() == "table" && value.is_string()) {
      mutation.set_table(value.get<std::string>());
    } else if (field.key() == "values" && value.is_object()) {
      RETURN_IF_ERROR(ColumnsFromJson(value, *mutation.mutable_values()));
    } else if (field.key() == "where" && value.is_object()) {
      RETURN_IF_ERROR(ColumnsFromJson(value, *mutation.mutable_where()));
    } else {
      return BadMutation(
          fmt::format("`{}` is no field of a mutation, or has the wrong type", field.key()));
    }
  }
  if (mutation.operation() == v1::OPERATION_UNSPECIFIED) {
    return BadMutation("`op` must be insert, upsert, update or delete");
  }
  if (mutation.table().empty()) {
    return BadMutation("`table` is missing");
  }
  return mutation;
}

}  // namespace coldshard::cli
