#pragma once

#include <string>

namespace coldshard {

// Something about a root that its operator should know.
struct Finding {
  bool blocker = false;  // No session is archived until it is fixed.
  std::string message;
  std::string remedy;
};

}  // namespace coldshard
