#include "client/cli/long_call.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

struct RehomeArguments {
  std::vector<std::string> key;
  std::string shard;
};

absl::Status Rehome(Context& context, const RehomeArguments& arguments) {
  auto request = context.NewRequest<v1::RehomeRequest>();
  *request.mutable_key() = KeyOf(arguments.key);
  request.set_shard(arguments.shard);
  ASSIGN_OR_RETURN(const v1::Summary summary, RunLongCall(context, &AdminStub::Rehome, request));
  return ConcludeMoves(context.console(), summary, "Rehomed", "That session is already there.");
}

}  // namespace

Verb RehomeVerb() {
  auto arguments = std::make_shared<RehomeArguments>();
  return {"rehome",
          "Move an archived session to another shard",
          {KeyOption(arguments->key),
           {.usage = "--to SHARD",
            .target = &arguments->shard,
            .help = "Its new shard",
            .required = true}},
          [arguments](Context& context) { return Rehome(context, *arguments); }};
}

}  // namespace coldshard::cli
