// A shard's search index, as people read it.
#pragma once

#include <string>
#include <vector>

#include "coldshard/v1/search.pb.h"

namespace coldshard::cli {

// A line about the index, and more about a rebuild or a fault. Each starts with a label in the
// columns of `status`.
std::vector<std::string> DescribeIndex(const v1::IndexStatus& index);

}  // namespace coldshard::cli
