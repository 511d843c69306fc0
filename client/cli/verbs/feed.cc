#include <fmt/format.h>

#include "base/text.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/json.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

// Cells are escaped, so a tab or a line break in the output is always ours.
std::string ChangeToText(const v1::FeedChange& change,
                         const google::protobuf::RepeatedPtrField<std::string>& columns) {
  v1::SessionKey key;
  *key.mutable_values() = change.key();
  std::string line = fmt::format("{}\t{}\t{}\t{}", change.revision(), Printable(change.op()),
                                 Printable(change.table()), Printable(FormatKey(key)));
  for (int i = 0; i < std::min(columns.size(), change.values_size()); ++i) {
    line += '\t' + Printable(columns[i] + '=' + FormatValue(change.values(i)));
  }
  return line;
}

absl::Status PrintFeed(Context& context, const FeedOptions& options) {
  if (!std::ranges::all_of(options.tables, IsValidUtf8)) {
    return Error(Reason::kBadRequest, "--table takes UTF-8 text");
  }
  ASSIGN_OR_RETURN(const FeedClient client, context.Feed());
  const auto format = context.console().json() ? ChangeToJson : ChangeToText;
  FeedIterator feed = client.Changes(options);
  while (feed.Next()) {
    for (const v1::FeedChange& change : feed.page().changes()) {
      RETURN_IF_ERROR(Console::Emit(format(change, feed.ColumnsOf(change))));
    }
    // Flushed first: what is committed must have been printed.
    RETURN_IF_ERROR(context.console().Say({}));
    RETURN_IF_ERROR(options.consumer.empty() ? absl::OkStatus() : feed.Commit());
  }
  // A signal is the usual way to stop following.
  return options.follow && context.stop().stop_requested() ? absl::OkStatus() : feed.status();
}

}  // namespace

Verb FeedVerb() {
  auto options = std::make_shared<FeedOptions>();
  return {"feed",
          "Print the change feed",
          {{"--consumer NAME", &options->consumer,
            "Start from this consumer's last commit, and commit what is printed"},
           {"--follow", &options->follow, "Having caught up, wait for more"},
           {"--table TABLE", &options->tables, "Only these tables"}},
          [options](Context& context) { return PrintFeed(context, *options); }};
}

}  // namespace coldshard::cli
