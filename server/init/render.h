// A draft as a config file, and as a report.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "server/init/draft.h"

namespace coldshard::init {

// The nearest valid project name.
std::string ProjectNameFrom(std::string_view text);

// Commented TOML. A line that the draft lacks is left as a comment, so that the config is refused
// until someone has completed it.
std::string RenderConfig(const Draft& draft, std::string_view name,
                         const std::filesystem::path& root);

// What was guessed and what was left out, a line each. Names in it are not escaped.
std::vector<std::string> DescribeDraft(const Draft& draft);

}  // namespace coldshard::init
