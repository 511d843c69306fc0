#include "client/cli/context.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Freeze(Context& context) {
  auto request = context.NewRequest<v1::FreezeRequest>();
  request.set_reason(context.flags().reason);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::Freeze, request));
  return context.console().Show(reply, {"Frozen: nothing is archived until `coldshard unfreeze`."});
}

}  // namespace

Verb FreezeVerb() {
  return {"freeze", "Stop archiving; restores go on, and `status` shows any --reason", {}, Freeze};
}

}  // namespace coldshard::cli
