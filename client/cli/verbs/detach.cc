#include "client/cli/context.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Detach(Context& context) {
  ASSIGN_OR_RETURN(const auto reply,
                   context.CallAdmin(&AdminStub::Detach, context.NewRequest<v1::DetachRequest>()));
  return context.console().Show(reply, {"Detached: the root holds nothing of coldshard's.",
                                        "The project is frozen until `coldshard unfreeze`."});
}

}  // namespace

Verb DetachVerb() {
  return {"detach", "Remove every coldshard_* object from the root", {}, Detach};
}

}  // namespace coldshard::cli
