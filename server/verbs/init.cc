#include <fmt/format.h>

#include <filesystem>

#include "base/user_file.h"
#include "client/cli/context.h"
#include "server/init/draft.h"
#include "server/init/render.h"
#include "server/verbs/find_config.h"
#include "server/verbs/verbs.h"

namespace coldshard {
namespace {

struct InitArguments {
  std::string database;
  std::string anchor;
};

// Relative where the database lies below the config, so that the two can be moved together.
std::filesystem::path RootFrom(const std::filesystem::path& config,
                               const std::filesystem::path& db) {
  const std::filesystem::path root = std::filesystem::canonical(db);
  const std::filesystem::path below = root.lexically_relative(
      std::filesystem::canonical(std::filesystem::absolute(config).parent_path()));
  return *below.begin() == ".." ? root : below;
}

absl::StatusOr<init::Draft> DraftFrom(const InitArguments& arguments) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(arguments.database, unknown)) {
    return Error(Reason::kBadRequest, fmt::format("there is no file {}", arguments.database),
                 "give the path of the application's SQLite database");
  }
  ASSIGN_OR_RETURN(const auto db, Database::Open(arguments.database, Database::Mode::kExisting));
  return init::DraftProject(*db, arguments.anchor);
}

absl::Status Init(cli::Context& context, const InitArguments& arguments) {
  const cli::GlobalFlags& flags = context.flags();
  const std::string path = flags.config.empty() ? kDefaultConfigFile : flags.config;
  ASSIGN_OR_RETURN(const auto file, NewFile::Create(path));
  ASSIGN_OR_RETURN(const init::Draft draft, DraftFrom(arguments));
  const std::string name = init::ProjectNameFrom(
      flags.project.empty() ? std::filesystem::path(arguments.database).stem().string()
                            : flags.project);
  RETURN_IF_ERROR(
      file->Append(init::RenderConfig(draft, name, RootFrom(path, arguments.database))));
  RETURN_IF_ERROR(file->Commit());

  RETURN_IF_ERROR(context.console().Say(init::DescribeDraft(draft)));
  if (draft.finished_sql.empty()) {
    return Error(Reason::kUnknown,
                 fmt::format("wrote {}, but cannot tell when a session is finished", path),
                 fmt::format("complete its `{}` line, then run `coldshard check`",
                             draft.anchor.empty() ? "query" : "finished_at_ms"));
  }
  return context.console().Say(
      {fmt::format("Wrote {}. Read it over, then run: coldshard check{}", path,
                   flags.config.empty() ? "" : " --config " + path)});
}

}  // namespace

cli::Verb InitVerb() {
  auto arguments = std::make_shared<InitArguments>();
  return {
      "init",
      "Draft coldshard.toml from a database's schema",
      {{"DB", &arguments->database, "The application's SQLite file; it is only read"},
       {"--anchor TABLE", &arguments->anchor, "The table with one row a session, if init asks"}},
      [arguments](cli::Context& context) { return Init(context, *arguments); }};
}

}  // namespace coldshard
