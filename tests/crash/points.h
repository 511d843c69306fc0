// The names of the product's commits, which are told apart by what they change (docs/formats.md).
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace coldshard {

// Each is "insert TABLE", "update TABLE" or "delete TABLE"; or "TABLE N" for a row that has entered
// state N.
using Changes = std::set<std::string>;

// Such as "root.finalize". A commit that has no name of its own is named by its changes.
std::string NameOfCommit(std::string_view file_name, const Changes& changes);

}  // namespace coldshard
