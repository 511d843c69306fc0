// From what a person typed to an FTS5 query.
#pragma once

#include <string>
#include <string_view>

#include "storage/search/scratch_index.h"

namespace coldshard {

// `text` as one FTS5 phrase.
std::string AsPhrase(std::string_view text);

// A valid FTS5 query stays as it is. In any other, each word that FTS5 would not take, such as
// `foo-bar`, `what's` or a path, becomes a phrase. BAD_REQUEST if that is not enough, or if there
// is nothing to search for.
absl::StatusOr<std::string> PrepareQuery(ScratchIndex& scratch, const std::string& typed);

}  // namespace coldshard
