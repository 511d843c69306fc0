#include "server/ops/audit_log.h"

#include <fmt/core.h>
#include <google/protobuf/text_format.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "coldshard/v1/common.pb.h"
#include "server/log.h"
#include "storage/codec/sha256.h"
#include "storage/journal/actions.h"

namespace coldshard {
namespace {

// As a person would type it.
std::string WordFor(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kInteger:
      return fmt::format("{}", value.integer());
    case v1::Value::kReal:
      return fmt::format("{}", value.real());
    case v1::Value::kBlob:
      return fmt::format("x'{}'", Hex(value.blob()));
    case v1::Value::kRawText:
      return value.raw_text();
    default:
      return value.text();
  }
}

// An erasure leaves no byte of a session's key, so the log cannot hold one.
std::string DigestOf(const v1::SessionKey& key) {
  Sha256 digest;
  for (const v1::Value& value : key.values()) {
    digest.Update(WordFor(value)).Update("\n");
  }
  return Hex(digest.Finish());
}

std::string DescribeRequest(const google::protobuf::Message& request) {
  constexpr size_t kMostBytes = 2000;
  const std::unique_ptr<google::protobuf::Message> rest(request.New());
  rest->CopyFrom(request);
  const google::protobuf::Reflection& reflection = *request.GetReflection();
  reflection.MutableUnknownFields(rest.get())->Clear();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(request, &fields);
  std::string text;
  for (const google::protobuf::FieldDescriptor* field : fields) {
    const bool is_key = field->message_type() == v1::SessionKey::descriptor();
    if (is_key && !field->is_repeated()) {
      text += fmt::format(
          "{}: sha256:{} ", std::string(field->name()),
          DigestOf(static_cast<const v1::SessionKey&>(reflection.GetMessage(request, field))));
    }
    if (is_key || field->name() == "project" || field->name() == "reason") {
      reflection.ClearField(rest.get(), field);
    }
  }
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string printed;
  printer.PrintToString(*rest, &printed);
  text += printed;
  absl::StripTrailingAsciiWhitespace(&text);
  return Printable(text.size() > kMostBytes ? text.substr(0, kMostBytes) + "..." : text);
}

absl::StatusOr<Gate::RecordOutcome> Record(JournalDb& journal, absl::Duration retention,
                                           const Gate::AdminCall& call) {
  Action action{.started_at_ms = journal.NowMs(),
                .caller = call.caller,
                .address = call.address,
                .method = call.method,
                .project = call.project,
                .request = DescribeRequest(call.request),
                .reason = call.reason};
  const absl::Status written = journal.Write([&](JournalTxn& db) {
    ASSIGN_OR_RETURN(
        action.id,
        BeginAction(db, action, action.started_at_ms - absl::ToInt64Milliseconds(retention)));
    return absl::OkStatus();
  });
  if (!written.ok() && !Is(written, Reason::kDiskFull)) {
    return Annotate(written, "the action was not taken, because it could not be recorded");
  }
  Log(written.ok() ? LogLevel::kInfo : LogLevel::kError,
      written.ok() ? "admin_action" : "admin_action_not_recorded",
      {{"caller", action.caller},
       {"address", action.address},
       {"method", action.method},
       {"project", action.project},
       {"request", action.request},
       {"reason", action.reason}});
  if (!written.ok()) {
    return Gate::RecordOutcome();
  }
  return [&journal, id = action.id](const std::string& outcome) {
    const int64_t now_ms = journal.NowMs();
    const absl::Status ended = journal.Write(
        [&](JournalTxn& db) { return EndAction(db, id, outcome, now_ms); }, Durability::kRedoable);
    if (!ended.ok()) {
      Log(LogLevel::kWarning, "outcome_not_recorded",
          {{"action", id}, {"outcome", outcome}, {"error", MessageOf(ended)}});
    }
  };
}

}  // namespace

Gate::Recorder AuditLogIn(JournalDb& journal, absl::Duration retention) {
  return [&journal, retention](const Gate::AdminCall& call) {
    return Record(journal, retention, call);
  };
}

}  // namespace coldshard
