// A token is no secret, so anyone can forge one. The input's first byte chooses a call, on a root
// where a session is half purged. The rest is tried as a token, and as the position inside one.
#include "base/status.h"
#include "storage/codec/token.h"
#include "storage/sessions/session_list.h"
#include "storage/sessions/session_reader.h"
#include "tests/fuzz/target.h"
#include "tests/support/searching.h"

namespace coldshard::fuzz {
namespace {

struct PagedCall {
  Tuple scope;
  size_t fields = 0;
  std::function<absl::StatusOr<std::string>(const std::string& token)> next_token;
};

template <typename Page>
absl::StatusOr<std::string> NextToken(const absl::StatusOr<Page>& page) {
  RETURN_IF_ERROR(page.status());
  return page->next_page_token;
}

class HalfPurged : public Searching {
 public:
  HalfPurged() {
    CrashAt("during Purge");
    Require(!Archive("a").ok() && reached(), "the purge is stopped");
    Restart();
  }

  std::vector<PagedCall> Calls() { return {Reading(false), Reading(true), Listing(), Finding()}; }

 private:
  void TestBody() override {}

  PagedCall Reading(bool newest_first) {
    return {
        {Value::Blob(Key("a").bytes()), Value::Text("parts"), Value::Integer(newest_first ? 1 : 0)},
        4,
        [this, newest_first](const std::string& token) {
          return NextToken(ReadSession(*root_file_, *archive_, project().binding().value(),
                                       {Key("a"), "parts", newest_first, /*page_size=*/3, token}));
        }};
  }

  PagedCall Listing() {
    return {
        {Value::Text("sessions"), Value::Text(spec_.root.native())},
        1,
        [this](const std::string& token) {
          return NextToken(root_file_->Get(project().binding().value(), [&](RootConnection& root) {
            return ListSessions(root, /*page_size=*/1, token);
          }));
        }};
  }

  PagedCall Finding() {
    return {{Value::Text("word7"), Value::Blob("")}, 4, [this](const std::string& token) {
              return NextToken(Page({.query = "word7", .page_size = 1, .page_token = token}));
            }};
  }
};

const std::vector<PagedCall>& Calls() {
  static HalfPurged cluster;
  static const std::vector<PagedCall> calls = cluster.Calls();
  return calls;
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  char number = 0;
  for (const PagedCall& call : Calls()) {
    const std::string token = call.next_token("").value();
    Require(!token.empty(), "there is a second page");
    seeds.push_back(number + token);
    seeds.push_back(number++ + OpenToken(call.scope, token, call.fields).value().bytes());
  }
  return seeds;
}

void Run(std::string_view input) {
  ByteReader in(input);
  const PagedCall& call = Calls()[in.Byte() % Calls().size()];
  const std::string bytes(in.rest());
  for (const std::string& token : {bytes, MakeToken(call.scope, Tuple(bytes))}) {
    const absl::Status status = call.next_token(token).status();
    Require(status.ok() || Is(status, Reason::kBadPageToken), status.ToString().c_str());
  }
}

}  // namespace coldshard::fuzz
