#include <fmt/core.h>

#include "base/user_file.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/progress_bar.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct ExportArguments {
  KeyOrAll scope;
  std::string out;
};

absl::Status Export(Context& context, const ExportArguments& arguments) {
  ASSIGN_OR_RETURN(const std::optional<v1::SessionKey> key, arguments.scope.Resolve());
  ASSIGN_OR_RETURN(const auto file, NewFile::Create(arguments.out));
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  ProgressBar bar;
  int64_t bytes = 0;
  RETURN_IF_ERROR(client.Export(key, [&](const v1::ExportResponse& piece) {
    bytes += std::ssize(piece.data());
    bar.Update({.done = bytes, .total = piece.total_bytes(), .in_bytes = true});
    return file->Append(piece.data());
  }));
  RETURN_IF_ERROR(file->Commit());
  bar.Clear();
  if (context.console().json()) {
    return Console::Emit(fmt::format(R"({{"total_bytes":{}}})", bytes));
  }
  return context.console().Say({fmt::format("Wrote {} ({}).", arguments.out, FormatBytes(bytes))});
}

}  // namespace

Verb ExportVerb() {
  auto arguments = std::make_shared<ExportArguments>();
  return {"export",
          "Write sessions from both tiers to a plain SQLite file",
          {arguments->scope.KeyOption(),
           arguments->scope.AllOption("Every session, and the rows that belong to none"),
           {.usage = "--out FILE",
            .target = &arguments->out,
            .help = "Must not exist",
            .required = true}},
          [arguments](Context& context) { return Export(context, *arguments); }};
}

}  // namespace coldshard::cli
