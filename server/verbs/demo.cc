#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "base/files.h"
#include "client/cli/context.h"
#include "client/cli/format.h"
#include "client/cli/run.h"
#include "client/cli/verbs.h"
#include "server/service.h"
#include "server/verbs/chat_project.h"
#include "server/verbs/demo_data.h"
#include "server/verbs/verbs.h"

namespace coldshard {
namespace {

// Runs real command lines against one service.
class Narrator {
 public:
  Narrator(cli::Context& context, const Service& service) : context_(context), service_(service) {}

  absl::Status Step(const std::string& narration, std::vector<std::string> words) const {
    RETURN_IF_ERROR(context_.console().Say(
        {"", "== " + narration, fmt::format("$ coldshard {}", fmt::join(words, " "))}));
    if (context_.console().json()) {
      words.emplace_back("--json");
    }
    return cli::RunCommand(
        words, cli::ServiceVerbs(), [&](const cli::GlobalFlags&) { return service_.channel(); },
        context_.stop());
  }

  absl::StatusOr<v1::GetStatusResponse> Measure() const {
    cli::Context quiet(
        {}, [&](const cli::GlobalFlags&) { return service_.channel(); }, context_.stop());
    return quiet.CallAdmin(&cli::AdminStub::GetStatus, v1::GetStatusRequest());
  }

 private:
  cli::Context& context_;
  const Service& service_;
};

absl::StatusOr<std::filesystem::path> MakeScratchFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::string folder =
      std::filesystem::path(parent == nullptr ? "/tmp" : parent) / "coldshard-demo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return FileError("create", folder);
  }
  return std::filesystem::absolute(folder);
}

absl::StatusOr<DemoData> Generate(const std::filesystem::path& root, const std::stop_token& stop) {
  // Off, as in most applications' databases.
  ASSIGN_OR_RETURN(const auto db, CreateChatDatabase(root, AutoVacuum::kOff));
  return WriteDemoData(*db, stop);
}

absl::Status Tour(cli::Context& context, const Service& service, const std::string& key) {
  const Narrator narrator(context, service);
  ASSIGN_OR_RETURN(const auto before, narrator.Measure());
  RETURN_IF_ERROR(narrator.Step("What would a drain do?", {"check"}));
  RETURN_IF_ERROR(narrator.Step("Copy each finished session, prove the copy, then delete its rows.",
                                {"sweep", "--until-drained"}));
  RETURN_IF_ERROR(narrator.Step("The root's pages are free for new rows.", {"status"}));
  RETURN_IF_ERROR(narrator.Step("Give them back to the disk.", {"compact"}));
  ASSIGN_OR_RETURN(const auto after, narrator.Measure());
  RETURN_IF_ERROR(narrator.Step("This session has left the root,", {"locate", key}));
  RETURN_IF_ERROR(narrator.Step("and reads as it always did.",
                                {"read", key, "--table", "chat_messages", "--limit", "1"}));
  RETURN_IF_ERROR(narrator.Step("Every copy can be read back and hashed.", {"verify"}));
  RETURN_IF_ERROR(narrator.Step("Any session can come back, exactly as it was.", {"restore", key}));
  return context.console().Say(
      {"",
       fmt::format("The database went from {} to {}; its archive takes {}.",
                   cli::FormatBytes(before.root().file_bytes()),
                   cli::FormatBytes(after.root().file_bytes()),
                   cli::FormatBytes(after.shards(0).space().live_bytes())),
       "To do this with your own database: coldshard init YOUR.db"});
}

absl::Status Demo(cli::Context& context) {
  ASSIGN_OR_RETURN(const std::filesystem::path folder, MakeScratchFolder());
  const absl::Cleanup remove_folder = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  ASSIGN_OR_RETURN(const Config chat, ChatConfig(folder));
  // Only the project: the environment may point the other settings at a real service.
  const Config config = {.data_dir = folder / "data",
                         .shards = chat.shards,
                         .projects = {{.spec = chat.projects.front().spec}}};
  RETURN_IF_ERROR(context.console().Say({fmt::format(
      "== Generating a chat database in {}, which is removed afterwards.", folder.string())}));
  ASSIGN_OR_RETURN(const DemoData data,
                   Generate(config.projects.front().spec.root, context.stop()));
  RETURN_IF_ERROR(context.console().Say({fmt::format(
      "{} in {}, of which {} finished weeks ago.", cli::FormatCount(data.messages, "message"),
      cli::FormatCount(data.sessions, "session"), data.finished_sessions)}));
  ASSIGN_OR_RETURN(const std::unique_ptr<Service> service, Service::ForCommand(config));
  return Tour(context, *service, data.finished_key);
}

}  // namespace

cli::Verb DemoVerb() { return {"demo", "A narrated run on a generated database", {}, Demo}; }

}  // namespace coldshard
