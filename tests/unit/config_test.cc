#include "server/config/config.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "base/user_file.h"
#include "server/config/settings.h"

namespace coldshard {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr const char* kProject = R"([[projects]]
name = "chat"
root = "root.db"
[projects.sessions]
table = "sessions"
key = ["id"]
finished_at_ms = """
  CASE WHEN done
  THEN ended END"""
[[projects.tables]]
name = "messages"
session_key = ["session_id"]
[[projects.tables]]
name = "parts"
parent = "MESSAGES"
parent_key = { message_id = "id" }
)";

std::string ProjectWith(const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(kProject, {{from, to}});
}

absl::StatusOr<Config> Parse(const std::string& text) {
  return ParseConfig(text, "/app", "c.toml");
}

Config Parsed(const std::string& text) { return Parse(text).value(); }

template <typename T>
std::string Refusal(const absl::StatusOr<T>& result) {
  EXPECT_EQ(ReasonOf(result.status()), Reason::kBadConfig);
  EXPECT_THAT(MessageOf(result.status()), HasSubstr("\nnext:  "));
  return MessageOf(result.status());
}

TEST(Config, AProjectAloneGetsTheDefaults) {
  const Config config = Parsed(kProject);
  EXPECT_EQ(config.data_dir, "/app/data");
  ASSERT_EQ(config.shards.size(), 1);
  EXPECT_EQ(config.shards[0].name, "shard-1");
  const ProjectConfig& project = config.projects.at(0);
  EXPECT_EQ(project.spec.root, "/app/root.db");
  EXPECT_EQ(project.sweep.grace, SweepOptions().grace);
  EXPECT_THAT(project.spec.sessions.key, ElementsAre("id"));
  EXPECT_THAT(project.spec.tables.at(1).parent_key, ElementsAre(Pair("message_id", "id")));
}

TEST(Config, ReadsUnitsAndAddresses) {
  const Config config = Parsed(R"(
    data_dir = "./state/"
    service = { listen = "unix:api.sock", metrics_listen = "" }
    sweep = { grace = "1d12h", interval = "7d", automatic = false, target_root_bytes = "1.5GB" }
    storage = { chunk_bytes = "64KiB", cache_bytes = 1048576, quiet_after = "0s" }
    nodes = [{ name = "n", address = "unix:///run/n.sock" }]
    shards = [{ name = "a", node = "n" }, { name = "b" }])");
  EXPECT_EQ(config.data_dir, "/app/state");
  EXPECT_EQ(config.service.listen, "unix:/app/api.sock");
  EXPECT_EQ(config.service.metrics_listen, "");
  EXPECT_EQ(config.sweep.grace, absl::Hours(36));
  EXPECT_EQ(config.sweep.interval, absl::Hours(168));
  EXPECT_FALSE(config.sweep.automatic);
  EXPECT_EQ(config.sweep.target_root_bytes, 1'500'000'000);
  EXPECT_EQ(config.storage.chunk_bytes, 64 * kKiB);
  EXPECT_EQ(config.storage.cache_bytes, kMiB);
  EXPECT_EQ(config.storage.quiet_after, absl::ZeroDuration());
  EXPECT_EQ(config.nodes.at(0).address, "unix:/run/n.sock");
  EXPECT_EQ(config.shards.at(0).node, "n");
}

TEST(Config, CrlfAndAByteOrderMarkChangeNothing) {
  EXPECT_EQ(Parsed("\xEF\xBB\xBF" + ProjectWith("\n", "\r\n"))
                .projects.at(0)
                .spec.sessions.finished_at_ms,
            Parsed(kProject).projects.at(0).spec.sessions.finished_at_ms);
}

TEST(Config, TheEnvironmentBeatsTheFileButNotAProjectsOwnSweep) {
  setenv("COLDSHARD_DATA_DIR", "/var/state", 1);
  setenv("COLDSHARD_SWEEP_ROW_BUDGET", "7", 1);
  setenv("COLDSHARD_SWEEP_GRACE", "1h", 1);
  const absl::Cleanup unset = [] {
    unsetenv("COLDSHARD_DATA_DIR");
    unsetenv("COLDSHARD_SWEEP_ROW_BUDGET");
    unsetenv("COLDSHARD_SWEEP_GRACE");
  };
  const Config config =
      Parsed(fmt::format("sweep.row_budget = 5\n{}[projects.sweep]\ngrace = '2h'", kProject));
  EXPECT_EQ(config.data_dir, "/var/state");
  EXPECT_EQ(config.projects.at(0).sweep.row_budget, 7);
  EXPECT_EQ(config.projects.at(0).sweep.grace, absl::Hours(2));

  setenv("COLDSHARD_SWEEP_ROW_BUDGET", "lots", 1);
  EXPECT_THAT(Refusal(Parse(kProject)), HasSubstr("COLDSHARD_SWEEP_ROW_BUDGET"));
}

TEST(Config, RefusesBadSettings) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\n\ndata_dir = ", "c.toml:3: "},
      {"[sweep]\nrow_buget = 1", "c.toml:2: unknown key `sweep.row_buget`"},
      {"[sweep]\nrow_buget = 1", "did you mean `row_budget`?"},
      {"[swep]", "did you mean `sweep`?"},
      {R"("\u001b[2J" = 1)", R"(unknown key `\x1b[2J`)"},
      {"sweep = 1", "must be a section"},
      {"[projects]", "[[projects]]"},
      {"data_dir = ''", "a path"},
      {R"(data_dir = "a\u0000b")", "a path"},
      {"sweep.row_budget = 0", "a whole number from 1 to"},
      {"sweep.row_budget = '5'", "a whole number"},
      {"sweep.row_budget = 1.5", "a whole number"},
      {"sweep.automatic = 'yes'", "true or false"},
      {"sweep.grace = 30", "with its unit"},
      {"sweep.grace = '30'", "with its unit"},
      {"sweep.grace = '-1s'", "a duration from 0 to"},
      {"sweep.grace = '1d-1h'", "a duration"},
      {"sweep.grace = 'inf'", "a duration"},
      {"storage.chunk_bytes = '17MiB'", "from 1KiB to 16MiB"},
      {"storage.chunk_bytes = '99999999999999999999TiB'", "a size"},
      {"storage.chunk_bytes = 'KiB'", "a size"},
      {"service.log_level = 'loud'", R"(one of "debug")"},
      {"service.listen = 'localhost'", "an address"},
      {"shards = [{ name = '../x' }]", "1 to 64 letters"},
      {"shards = [{ name = 'a' }, { name = 'A' }]", "two shards are named"},
      {"shards = [{ name = 'a', node = 'n' }]", "no node named `n`"},
      {"nodes = [{ name = 'n' }]", "needs an address"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Refusal(Parse(text)), HasSubstr(message)) << text;
  }
}

TEST(Config, RefusesBadProjects) {
  const std::string project = kProject;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {ProjectWith(R"(root = "root.db")", ""), "c.toml:1: `projects.root` is missing"},
      {ProjectWith(R"(["id"])", "[]"), "must name the columns"},
      {ProjectWith(R"(["id"])", R"("id")"), "a list of names"},
      {ProjectWith(R"(["id"])", R"(["id", "ID"])"), "names `ID` twice"},
      {ProjectWith(R"(["id"])", R"(["app", "id"])"), "has 1 columns, but `key` has 2"},
      {ProjectWith(R"(table = "sessions")", ""), "`projects.sessions.table` is missing"},
      {ProjectWith("table = ", "query = "), "takes the place of"},
      {ProjectWith(R"("parts")", R"("Messages")"), "listed twice"},
      {ProjectWith(R"("parts")", R"("Sessions")"), "is the anchor"},
      {ProjectWith("MESSAGES", "nope"), "is not a moved table"},
      {ProjectWith("MESSAGES", "sessions"), "takes `session_key`"},
      {ProjectWith("MESSAGES", "parts"), "form a cycle"},
      {ProjectWith(R"({ message_id = "id" })", "{}"), "needs a `parent_key`"},
      {project + "session_key = ['s']", "exactly one way"},
      {project + "[projects.feed]\nretention = 7", "retention"},
      {project + project, "two projects are named"},
      {project + ProjectWith(R"("chat")", R"("other")"), "have the same root"},
      {project.substr(0, project.find("[[projects.tables]]")), "no tables to move"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Refusal(Parse(text)), HasSubstr(message)) << text;
  }
  EXPECT_TRUE(Parse(project + "[projects.feed]\nenabled = true").ok());
}

TEST(Config, AnAddedProjectsRootStaysInsideProjectsDir) {
  const fs::path scratch = fs::canonical(testing::TempDir()) / RandomId();
  const fs::path inside = scratch / "roots";
  fs::create_directories(inside);
  const absl::Cleanup remove = [&] { fs::remove_all(scratch); };
  std::ofstream(scratch / "secret.db").put('x');
  fs::create_directory_symlink(scratch, inside / "up");
  fs::create_symlink(scratch / "secret.db", inside / "link.db");
  fs::create_symlink(scratch / "absent.db", inside / "dangling.db");

  Config config;
  EXPECT_THAT(Refusal(ParseAddedProject(kProject, config)), HasSubstr("projects_dir"));
  config.service.projects_dir = inside;
  EXPECT_EQ(ParseAddedProject(kProject, config).value().spec.root, inside / "root.db");
  for (const fs::path& root :
       std::vector<fs::path>{"../secret.db", scratch / "secret.db", "up/secret.db", "link.db",
                             "dangling.db", "absent/../up/secret.db", "../roots-2/a.db", "."}) {
    EXPECT_THAT(Refusal(ParseAddedProject(ProjectWith("root.db", root), config)),
                HasSubstr("not inside"))
        << root;
  }
  EXPECT_THAT(Refusal(ParseAddedProject("", config)), HasSubstr("exactly one"));
  EXPECT_THAT(Refusal(ParseAddedProject(std::string("data_dir = 'x'\n") + kProject, config)),
              HasSubstr("unknown key"));
}

TEST(Config, AnUnreadableFileIsNamed) {
  EXPECT_THAT(Refusal(LoadConfig("/absent/c.toml")), HasSubstr("/absent/c.toml: No such file"));
  EXPECT_THAT(Refusal(LoadConfig(testing::TempDir())), HasSubstr("Is a directory"));
}

TEST(Config, TheManualListsEverySetting) {
  const std::string manual = ReadConfigFile(COLDSHARD_DOCS_DIR "/configuration.md", "").value();
  Config config;
  for (const auto& group : config::SettingsOf(config)) {
    for (const config::Setting& setting : group.settings) {
      EXPECT_NE(manual.find(fmt::format("| `{}` |", setting.name)), std::string::npos)
          << setting.name;
    }
  }
}

}  // namespace
}  // namespace coldshard
