#include <fmt/core.h>

#include "client/cli/format.h"
#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Verify(Context& context) {
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &AdminStub::Verify,
                                                          context.NewRequest<v1::VerifyRequest>()));
  RETURN_IF_ERROR(context.console().Show(summary, {DescribeWork("Verified", summary)}));
  if (summary.failed_sessions() > 0) {
    return Error(
        Reason::kDamaged,
        fmt::format("{} failed verification", FormatCount(summary.failed_sessions(), "session")),
        "bring back the shards named above, from a backup if they are damaged");
  }
  return absl::OkStatus();
}

}  // namespace

Verb VerifyVerb() {
  return {"verify", "Read and hash the copy of every archived session", {}, Verify};
}

}  // namespace coldshard::cli
