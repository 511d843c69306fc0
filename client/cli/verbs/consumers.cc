#include <fmt/core.h>

#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status ShowConsumers(Context& context) {
  ASSIGN_OR_RETURN(const FeedClient client, context.Feed());
  ASSIGN_OR_RETURN(const v1::FeedStatus feed, client.ListConsumers());
  for (const v1::FeedConsumer& consumer : feed.consumers()) {
    std::vector<std::string> lines;
    AppendConsumer("", consumer, lines);
    RETURN_IF_ERROR(context.console().Show(consumer, lines));
  }
  return feed.consumers().empty() ? context.console().Say({"There are no consumers."})
                                  : absl::OkStatus();
}

absl::Status DropConsumer(Context& context, const std::string& name) {
  ASSIGN_OR_RETURN(const FeedClient client, context.Feed());
  RETURN_IF_ERROR(client.DropConsumer(name));
  return context.console().Show(v1::DropConsumerResponse(),
                                {fmt::format("Dropped consumer {}.", name)});
}

}  // namespace

Verb ConsumersVerb() {
  auto name = std::make_shared<std::string>();
  return {.name = "consumers",
          .help = "List or drop the change feed's consumers",
          .subverbs = {
              {"list", "List each consumer, with its lag", {}, ShowConsumers},
              {"drop",
               "Forget a consumer, so that tombstones no longer wait for it",
               {{"NAME", name.get(), "The consumer"}},
               [name](Context& context) { return DropConsumer(context, *name); }},
          }};
}

}  // namespace coldshard::cli
