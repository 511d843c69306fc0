// A token is no secret, so anyone can forge one. The input is tried as a token, and as the position
// inside one, in reads of a session that is half in the root and half in its copy.
#include "base/status.h"
#include "storage/codec/token.h"
#include "storage/sessions/session_reader.h"
#include "tests/fuzz/target.h"
#include "tests/support/cluster.h"

namespace coldshard::fuzz {
namespace {

class HalfPurged : public Cluster {
 public:
  HalfPurged() {
    GivenDefaultRoot();
    CrashAt("during Purge");
    Require(!Archive("a").ok() && reached(), "the purge is stopped");
    Restart();
  }

  absl::StatusOr<ReadResult> Page(bool newest_first, const std::string& token) {
    return ReadSession(*root_file_, *archive_, project().binding().value(),
                       {Key("a"), "parts", newest_first, /*page_size=*/3, token});
  }

 private:
  void TestBody() override {}
};

HalfPurged& Session() {
  static HalfPurged session;
  return session;
}

Tuple Scope(bool newest_first) {
  return {Value::Blob(Key("a").bytes()), Value::Text("parts"),
          Value::Integer(newest_first ? 1 : 0)};
}

}  // namespace

std::vector<std::string> Seeds() {
  constexpr size_t kFields = 4;
  std::vector<std::string> seeds;
  for (const bool newest_first : {false, true}) {
    const std::string token = Session().Page(newest_first, "").value().next_page_token;
    seeds.push_back(token);
    seeds.push_back(OpenToken(Scope(newest_first), token, kFields).value().bytes());
  }
  return seeds;
}

void Run(std::string_view input) {
  const std::string bytes(input);
  for (const bool newest_first : {false, true}) {
    for (const std::string& token : {bytes, MakeToken(Scope(newest_first), Tuple(bytes))}) {
      const absl::Status status = Session().Page(newest_first, token).status();
      Require(status.ok() || Is(status, Reason::kBadPageToken), status.ToString().c_str());
    }
  }
}

}  // namespace coldshard::fuzz
