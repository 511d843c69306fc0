#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"
#include "coldshard/v1/upkeep.grpc.pb.h"

namespace coldshard::cli {
namespace {

absl::Status EraseSession(Context& context, const std::vector<std::string>& words) {
  auto request = context.NewRequest<v1::EraseRequest>();
  *request.mutable_key() = KeyOf(words);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&v1::UpkeepService::Stub::Erase, request));
  const std::string key = FormatKey(request.key());
  return context.console().Show(
      reply, {reply.root_rows() + reply.copies() == 0
                  ? fmt::format("Found nothing of session {}.", key)
                  : fmt::format("Erased session {}: {} in the root, and {} {} on shards.", key,
                                FormatCount(reply.root_rows(), "row"), FormatCount(reply.copies()),
                                reply.copies() == 1 ? "copy" : "copies")});
}

}  // namespace

Verb EraseVerb() {
  auto key = std::make_shared<std::vector<std::string>>();
  return {"erase",
          "Delete a session now and for good, with every copy of it",
          {KeyOption(*key)},
          [key](Context& context) { return EraseSession(context, *key); }};
}

}  // namespace coldshard::cli
