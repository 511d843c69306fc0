#include "storage/sessions/session_list.h"

#include <fmt/core.h>

#include "storage/codec/token.h"
#include "storage/root/root_objects.h"
#include "storage/root/session_sql.h"
#include "storage/root/survey.h"
#include "storage/sql/quote.h"

namespace coldshard {

absl::StatusOr<SessionList> ListSessions(RootConnection& root, int64_t page_size,
                                         const std::string& page_token) {
  const RootSchema& schema = root.schema();
  const size_t columns = schema.key.size();
  const Tuple scope{Value::Text("sessions"), Value::Text(root.db().path().native())};
  ASSIGN_OR_RETURN(const int64_t size, PageSize(page_size));
  ASSIGN_OR_RETURN(const SessionKey after, OpenToken(scope, page_token, columns));

  std::string sql = fmt::format("SELECT {} FROM ({}) s", ColumnList("s", schema.key),
                                SelectSessions(schema, !after.empty()));
  // An archived session may have nothing but its marker to show that it exists.
  if (schema.claimed() && !schema.AnchorCascades()) {
    sql += fmt::format(
        " UNION SELECT * FROM (SELECT {0} FROM coldshard_sessions WHERE state >= {1}{2} ORDER BY "
        "{0} LIMIT ?1)",
        KeyNames(columns), Raw(MarkerState::kArchived),
        after.empty() ? ""
                      : fmt::format(" AND ({}) > ({})", KeyNames(columns), Parameters(2, columns)));
  }
  sql += fmt::format(" ORDER BY {} LIMIT ?1",
                     JoinIndexed(columns, ", ", [](size_t i) { return std::to_string(i + 1); }));
  ASSIGN_OR_RETURN(std::vector<SessionKey> keys,
                   root.db().Sql(sql, size + 1, Spread(after)).All(WholeRow));

  SessionList list;
  if (std::ssize(keys) > size) {
    keys.pop_back();
    list.next_page_token = MakeToken(scope, keys.back());
  }
  for (SessionKey& key : keys) {
    ASSIGN_OR_RETURN(const std::optional<Marker> marker, root.markers().Find(key));
    list.sessions.push_back({std::move(key), marker && marker->has_left()});
  }
  return list;
}

}  // namespace coldshard
