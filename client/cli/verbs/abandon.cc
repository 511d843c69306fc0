#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct AbandonArguments {
  int64_t id = 0;
  std::string reason;
};

absl::Status Abandon(Context& context, const AbandonArguments& arguments) {
  v1::AbandonRequest request;
  request.set_migration_id(arguments.id);
  request.set_reason(arguments.reason);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::Abandon, request));
  return context.console().Show(
      reply, {fmt::format("Abandoned migration {}. Session {} stays where it was.", arguments.id,
                          FormatKey(reply.migration().key()))});
}

}  // namespace

Verb AbandonVerb() {
  auto arguments = std::make_shared<AbandonArguments>();
  return {"abandon",
          "Unwind a migration that has not passed the point of no return",
          {{"ID", &arguments->id, "As `coldshard migrations` lists it"},
           {.usage = "--reason TEXT",
            .target = &arguments->reason,
            .help = "Kept in the journal",
            .required = true}},
          [arguments](Context& context) { return Abandon(context, *arguments); }};
}

}  // namespace coldshard::cli
