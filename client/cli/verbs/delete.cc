#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Delete(Context& context, const std::vector<std::string>& words) {
  const v1::SessionKey key = KeyOf(words);
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  RETURN_IF_ERROR(client.DeleteSession(key));
  return context.console().Show(v1::DeleteSessionResponse(),
                                {fmt::format("Deleted session {}.", FormatKey(key))});
}

}  // namespace

Verb DeleteVerb() {
  auto key = std::make_shared<std::vector<std::string>>();
  return {"delete",
          "Delete a session's anchor and rows, from either tier",
          {KeyOption(*key)},
          [key](Context& context) { return Delete(context, *key); }};
}

}  // namespace coldshard::cli
