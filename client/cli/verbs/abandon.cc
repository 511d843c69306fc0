#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Abandon(Context& context, int64_t id) {
  if (context.flags().reason.empty()) {
    return Error(Reason::kBadRequest, "--reason is required", "coldshard abandon ID --reason TEXT");
  }
  v1::AbandonRequest request;
  request.set_migration_id(id);
  request.set_reason(context.flags().reason);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::Abandon, request));
  return context.console().Show(
      reply, {fmt::format("Abandoned migration {}. Session {} stays where it was.", id,
                          FormatKey(reply.migration().key()))});
}

}  // namespace

Verb AbandonVerb() {
  auto id = std::make_shared<int64_t>();
  return {"abandon",
          "Unwind a migration that has not passed the point of no return; needs --reason TEXT",
          {{"ID", id.get(), "As `coldshard migrations` lists it"}},
          [id](Context& context) { return Abandon(context, *id); }};
}

}  // namespace coldshard::cli
