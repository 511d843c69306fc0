#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status Locate(Context& context, const std::vector<std::string>& key) {
  ASSIGN_OR_RETURN(const Client client, context.Sessions());
  ASSIGN_OR_RETURN(const v1::LocateResponse location, client.Locate(KeyOf(key)));
  std::string line = fmt::format("{}: {}", FormatKey(location.key()), FormatEnum(location.tier()));
  if (location.tier() == v1::TIER_ARCHIVE) {
    line += fmt::format(" ({}, generation {}, {})", location.shard(), location.generation(),
                        FormatCount(location.rows(), "row"));
  }
  if (location.migration_id() != 0) {
    line += fmt::format("; migration {} is moving it", location.migration_id());
  }
  return context.console().Show(location, {line});
}

}  // namespace

Verb LocateVerb() {
  auto key = std::make_shared<std::vector<std::string>>();
  return {"locate", "Say where a session lives", {KeyOption(*key)}, [key](Context& context) {
            return Locate(context, *key);
          }};
}

}  // namespace coldshard::cli
