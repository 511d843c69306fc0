#include "client/cli/long_call.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/upkeep.grpc.pb.h"

namespace coldshard::cli {
namespace {

absl::Status ScrubCopies(Context& context) {
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &v1::UpkeepService::Stub::Scrub,
                                                          context.NewRequest<v1::ScrubRequest>()));
  return ConcludeChecks(context.console(), summary, "Scrubbed");
}

}  // namespace

Verb ScrubVerb() {
  return {"scrub",
          "Verify copies at a limited rate, from where the last scrub stopped",
          {},
          ScrubCopies};
}

}  // namespace coldshard::cli
