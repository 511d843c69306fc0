// Comparisons with the twin.
#pragma once

#include <string>
#include <vector>

#include "tests/audit/audit.h"
#include "tests/audit/file.h"

namespace coldshard::audit {

// Adds a finding about `what` unless the rows are the same, and in the same order.
void CompareRows(const std::string& what, std::vector<Cells> found, std::vector<Cells> expected,
                 Findings& findings);

// Compares every table and full-text index of the application's.
void CompareWithTwin(File& root, const Twin& twin, Findings& findings);

}  // namespace coldshard::audit
