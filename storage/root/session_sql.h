// The SQL that says which rows are a session's. Copy, purge, restore and reads all build on these,
// so they agree. In every fragment the session's key is ?1 to ?n, and the table's alias is `t`
// unless another is given.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/root/schema.h"

namespace coldshard {

// `name`, quoted, in the root's own schema.
std::string InMain(std::string_view name);

// `alias.column` for each column, as a list.
std::string ColumnList(std::string_view alias, const std::vector<ColumnInfo>& columns);
std::string ColumnList(std::string_view alias, const std::vector<IndexColumn>& columns);

// Whether the row's `columns` equal the parameters from `first` on, each under its own collation.
std::string EqualsParameters(std::string_view alias, const std::vector<ColumnInfo>& columns,
                             size_t first = 1);
std::string EqualsParameters(std::string_view alias, const std::vector<IndexColumn>& columns,
                             size_t first = 1);

// Whether the row `alias` of `link.table` names the key in the parameters from ?1 on. Seeks.
std::string NamesParameters(const Link& link, std::string_view alias);

// Whether the row `alias` of `link.table` names the row `key_alias`. Seeks in `link.table`.
std::string NamesRow(const Link& link, std::string_view alias, std::string_view key_alias);

// The same test, but it seeks in the table of `key_alias`.
std::string IsNamedBy(const Link& link, std::string_view key_alias, std::string_view alias);

// `link.table` as `alias`, pinned to the index that serves the link.
std::string SeekingTable(const Link& link, std::string_view alias);

// Whether a row at hand belongs to the session. True, false or NULL.
std::string IsOwned(const MovedTable& table, std::string_view alias = "t");

// "FROM ... WHERE ...": all the session's rows, in no particular order.
std::string FromSession(const MovedTable& table, std::string_view alias = "t");

// The row's content, then its side columns, as `table`'s layout lists them. Its revision, if the
// feed is on, is left NULL.
std::string ContentAndSideColumns(const RootSchema& schema, const MovedTable& table);

// For a row of `reference.to`: whether a row outside the session refers to it.
std::string IsReferencedFromOutside(const Reference& reference);

// For a row of `reference.from`: whether it refers to a row outside the session.
std::string RefersOutside(const Reference& reference);

}  // namespace coldshard
