#include "storage/journal/postgres/address.h"

#include <fmt/ranges.h>
#include <libpq-fe.h>

#include <memory>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/text.h"

namespace coldshard::postgres {

absl::StatusOr<std::string> DescribeUrl(const std::string& url) {
  const absl::Status malformed =
      Error(Reason::kBadConfig, "journal.url is not a PostgreSQL URL",
            "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with each of @ / : % in a "
            "password percent-encoded");
  // Not libpq's own message, which quotes the URL.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr) {
    return malformed;
  }
  std::vector<std::string> shown;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    if (option->val == nullptr || (key != "host" && key != "port" && key != "dbname")) {
      continue;
    }
    // An unencoded `@` or `/` spills the rest of a password into these.
    const std::string_view value = option->val;
    if (value.find('@') != std::string_view::npos ||
        (key == "port" && value.find_first_not_of("0123456789,") != std::string_view::npos)) {
      return malformed;
    }
    shown.push_back(fmt::format("{}={}", key, Printable(value)));
  }
  return fmt::format("PostgreSQL ({})", fmt::join(shown, " "));
}

}  // namespace coldshard::postgres
