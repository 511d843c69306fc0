#include "client/cli/context.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Freeze(Context& context, const std::string& reason) {
  auto request = context.NewRequest<v1::FreezeRequest>();
  request.set_reason(reason);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::Freeze, request));
  return context.console().Show(reply, {"Frozen: nothing is archived until `coldshard unfreeze`."});
}

}  // namespace

Verb FreezeVerb() {
  auto reason = std::make_shared<std::string>();
  return {"freeze",
          "Stop archiving; restores go on",
          {{"--reason TEXT", reason.get(), "Shown by `coldshard status`"}},
          [reason](Context& context) { return Freeze(context, *reason); }};
}

}  // namespace coldshard::cli
