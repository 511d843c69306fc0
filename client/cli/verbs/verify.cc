#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Verify(Context& context) {
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &AdminStub::Verify,
                                                          context.NewRequest<v1::VerifyRequest>()));
  return ConcludeChecks(context.console(), summary, "Verified");
}

}  // namespace

Verb VerifyVerb() {
  return {"verify", "Read and hash the copy of every archived session", {}, Verify};
}

}  // namespace coldshard::cli
