// Foreign keys by which a moved row names a row that can be deleted while it is archived: a user,
// say. No delete reaches an archived row, so a restore has to look.
#pragma once

#include <string>
#include <vector>

#include "storage/root/schema.h"

namespace coldshard {

// Once `schema` has its tables. Leaves out the keys that are looked after in other ways: from a
// child to its parent, and to an anchor whose deletion takes the whole session.
std::vector<OutwardKey> FindOutwardKeys(const RootSchema& schema, const MovedTable& table);

// For a row `t`: whether it names a row that is not there.
std::string Dangles(const OutwardKey& key);

// Whether the values of `key.link.columns`, as parameters, name a row.
std::string SelectNamed(const OutwardKey& key);

}  // namespace coldshard
