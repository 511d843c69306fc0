#include "storage/feed/cursor.h"

#include <fmt/core.h>

#include "absl/strings/ascii.h"
#include "storage/codec/token.h"
#include "storage/feed/state.h"
#include "storage/sql/quote.h"

namespace coldshard {
namespace {

constexpr size_t kCursorValues = 6;
// Room for the names of thousands of tables.
constexpr size_t kMostCursorBytes = 1 << 20;

Tuple CursorScope() { return {Value::Text("feed")}; }

std::string DescribeKinds(const std::vector<std::string>& kinds) {
  return kinds.empty() ? "all tables" : Join(kinds, ", ", Printable);
}

absl::Status Resync(std::string_view why) {
  return Error(Reason::kResyncRequired, fmt::format("this feed position {}", why),
               "resync: discard what you built from the feed and read it again from the start "
               "(for a named consumer, after `coldshard consumers drop NAME`)");
}

}  // namespace

std::vector<std::string> NormalizeKinds(std::vector<std::string> kinds) {
  for (std::string& kind : kinds) {
    absl::AsciiStrToLower(&kind);
  }
  std::ranges::sort(kinds);
  kinds.erase(std::unique(kinds.begin(), kinds.end()), kinds.end());
  return kinds;
}

std::string EncodeCursor(const FeedCursor& cursor) {
  Tuple kinds;
  for (const std::string& kind : cursor.kinds) {
    kinds.Append(Value::Text(kind));
  }
  return MakeToken(
      CursorScope(),
      {Value::Text(cursor.epoch), Value::Integer(cursor.position), Value::Integer(cursor.began_at),
       Value::Integer(cursor.seen_head), Value::Text(cursor.seen_run), Value::Blob(kinds.bytes())});
}

absl::StatusOr<FeedCursor> DecodeCursor(std::string_view token) {
  const absl::StatusOr<Tuple> fields =
      token.size() > kMostCursorBytes ? Tuple() : OpenToken(CursorScope(), token, kCursorValues);
  if (!fields.ok() || fields->empty()) {
    return Error(Reason::kBadPageToken, "this is not a feed cursor",
                 "send the `cursor` of a page back as it came");
  }
  const std::vector<Value> values = fields->values();
  FeedCursor cursor{std::string(values[0].bytes), values[1].integer, values[2].integer,
                    values[3].integer, std::string(values[4].bytes)};
  for (const Value& kind : DecodeTuple(values[5].bytes)) {
    cursor.kinds.emplace_back(kind.bytes);
  }
  return cursor;
}

absl::Status CheckKinds(const FeedCursor& cursor, const std::vector<std::string>& kinds) {
  if (cursor.kinds == kinds) {
    return absl::OkStatus();
  }
  return Error(Reason::kBadRequest,
               fmt::format("this feed position is for {}, not for {}", DescribeKinds(cursor.kinds),
                           DescribeKinds(kinds)),
               "ask for the same tables, or start another consumer");
}

absl::Status CheckCursor(Database& db, const FeedState& state, const FeedCursor& cursor) {
  if (cursor.epoch != state.epoch) {
    return Resync("is from another database, or from before this one's feed started again");
  }
  if (std::max(cursor.seen_head, cursor.position) > state.head) {
    return Resync("is ahead of the feed: the root has been put back from a backup");
  }
  if (cursor.done_through() < state.pruned) {
    return Resync("is behind deletes that have since been pruned");
  }
  ASSIGN_OR_RETURN(const std::string run, FindRun(db, cursor.seen_head));
  return run == cursor.seen_run ? absl::OkStatus()
                                : Resync("is from before the root was put back from a backup");
}

}  // namespace coldshard
