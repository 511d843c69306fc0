#include <fmt/core.h>

#include <algorithm>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/operations.grpc.pb.h"

namespace coldshard::cli {
namespace {

std::vector<std::string> DescribeAction(const v1::Action& action) {
  std::vector<std::string> lines = {
      fmt::format("{}  {}  {}{}  {}", FormatMoment(action.started_at_ms()), action.caller(),
                  action.method(), action.project().empty() ? "" : " in " + action.project(),
                  action.outcome().empty() ? "(not ended)" : action.outcome())};
  if (!action.request().empty()) {
    lines.push_back("    what: " + action.request());
  }
  if (!action.reason().empty()) {
    lines.push_back("    why:  " + action.reason());
  }
  return lines;
}

absl::Status ShowActions(Context& context, int64_t limit) {
  constexpr int64_t kPageSize = 1000;
  auto request = context.NewRequest<v1::ListActionsRequest>();
  const int64_t most = limit == 0 ? INT64_MAX : limit;
  int64_t listed = 0;
  do {
    request.set_page_size(static_cast<int>(std::min(kPageSize, most - listed)));
    ASSIGN_OR_RETURN(const auto page,
                     context.CallAdmin(&v1::OperationsService::Stub::ListActions, request));
    for (const v1::Action& action : page.actions()) {
      RETURN_IF_ERROR(context.console().Show(action, DescribeAction(action)));
    }
    listed += page.actions_size();
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && listed < most);
  if (!request.page_token().empty()) {
    return context.console().Say({"... and more: --limit 0 lists them all."});
  }
  return listed == 0 ? context.console().Say({"No actions are recorded."}) : absl::OkStatus();
}

}  // namespace

Verb AuditVerb() {
  auto limit = std::make_shared<int64_t>(50);
  return {"audit",
          "List what admins have done, newest first: who, when and why",
          {{"--limit N", limit.get(), "At most this many (default 50); 0 for all"}},
          [limit](Context& context) { return ShowActions(context, *limit); }};
}

}  // namespace coldshard::cli
