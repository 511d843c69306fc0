#include <fmt/core.h>

#include "base/text.h"
#include "base/user_file.h"
#include "client/cli/context.h"
#include "client/cli/verbs.h"

namespace coldshard::cli {
namespace {

absl::Status ListProjects(Context& context) {
  ASSIGN_OR_RETURN(const auto reply,
                   context.CallAdmin(&AdminStub::ListProjects, v1::ListProjectsRequest()));
  return context.console().Show(reply, {reply.names().begin(), reply.names().end()});
}

absl::Status AddProject(Context& context, const std::string& file) {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadConfigFile(file, "name a file that holds one [[projects]] entry"));
  if (!IsValidUtf8(text)) {
    return Error(Reason::kBadConfig, fmt::format("{} is not UTF-8 text", file), "save it as UTF-8");
  }
  v1::AddProjectRequest request;
  request.set_config_toml(text);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::AddProject, request));
  return context.console().Show(reply, {fmt::format("Added project {}.", reply.name())});
}

absl::Status RemoveProject(Context& context, const std::string& name) {
  v1::RemoveProjectRequest request;
  request.set_project(name);
  ASSIGN_OR_RETURN(const auto reply, context.CallAdmin(&AdminStub::RemoveProject, request));
  return context.console().Show(reply, {fmt::format("Removed project {}.", name)});
}

}  // namespace

Verb ProjectVerb() {
  auto word = std::make_shared<std::string>();
  return {.name = "project",
          .help = "List, add or remove projects",
          .subverbs = {
              {"list", "List the projects being served", {}, ListProjects},
              {"add",
               "Serve another project, from now on",
               {{"FILE", word.get(), "One [[projects]] entry, with its root inside projects_dir"}},
               [word](Context& context) { return AddProject(context, *word); }},
              {"remove",
               "Stop serving an added project; its root is left as it is",
               {{"NAME", word.get(), "The project"}},
               [word](Context& context) { return RemoveProject(context, *word); }},
          }};
}

}  // namespace coldshard::cli
