#include "client/cli/context.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Unfreeze(Context& context) {
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::Unfreeze,
                                                       context.NewRequest<v1::UnfreezeRequest>()));
  return context.console().Show(reply, {"Unfrozen: sessions can be archived again."});
}

}  // namespace

Verb UnfreezeVerb() { return {"unfreeze", "End a freeze, and close the breaker", {}, Unfreeze}; }

}  // namespace coldshard::cli
