#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status ListSessions(Context& context) {
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  std::string token;
  do {
    ASSIGN_OR_RETURN(const auto page, client.ListSessions(1000, token));
    for (const v1::Session& session : page.sessions()) {
      RETURN_IF_ERROR(context.console().Show(
          session,
          {fmt::format("{:<8} {}", FormatEnum(session.tier()), FormatKey(session.key()))}));
    }
    token = page.next_page_token();
  } while (!token.empty());
  return absl::OkStatus();
}

}  // namespace

Verb SessionsVerb() { return {"sessions", "List sessions with their tier", {}, ListSessions}; }

}  // namespace coldshard::cli
