// The input is tried as a cursor, and as the fields inside one whose check is true.
#include "base/status.h"
#include "storage/codec/token.h"
#include "storage/feed/cursor.h"
#include "tests/fuzz/target.h"

namespace coldshard::fuzz {
namespace {

const Tuple kScope{Value::Text("feed")};

void Decode(std::string_view token) {
  const absl::StatusOr<FeedCursor> cursor = DecodeCursor(token);
  Require(cursor.ok() || Is(cursor.status(), Reason::kBadPageToken), "a refusal has its reason");
  if (cursor.ok()) {
    const std::string again = EncodeCursor(*cursor);
    Require(EncodeCursor(DecodeCursor(again).value()) == again, "it survives a round trip");
    Require(CheckKinds(*cursor, {}).ok() == cursor->kinds.empty(), "it is bound to its tables");
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  constexpr size_t kFields = 6;
  const std::string token = EncodeCursor({"epoch", 5, 2, 9, "run", {"messages", "parts"}});
  return {token, OpenToken(kScope, token, kFields).value().bytes()};
}

void Run(std::string_view input) {
  Decode(input);
  Decode(MakeToken(kScope, Tuple(std::string(input))));
}

}  // namespace coldshard::fuzz
