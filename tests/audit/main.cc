// The audit as a command, for tests in other languages. tests/e2e/support/audit.py calls it.
//
// Reads one JSON object from stdin, prints a line for each finding, and exits 1 if there is any.
//
//   stage       "safe", "settled" or "restored"
//   project, root, journal, shards     as in Site
//   twin, session_of                   as in Twin
//   feed        optional: the objects that `coldshard feed --json` printed, from the start
#include <openssl/evp.h>

#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>

#include "tests/audit/audit.h"
#include "tests/audit/replica.h"

namespace coldshard::audit {
namespace {

using Json = nlohmann::json;

std::string FromBase64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  const size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  bytes.resize(size - padding);
  return bytes;
}

Cell ToCell(const Json& value) {
  if (value.is_number()) {
    return value.is_number_integer() ? Cell::Integer(value) : Cell::Real(value);
  }
  if (value.is_string()) {
    return {SQLITE_TEXT, value};
  }
  if (value.contains("real")) {
    return Cell::Real((value["real"] == "Infinity" ? 1 : -1) *
                      std::numeric_limits<double>::infinity());
  }
  if (value.contains("blob")) {
    return {SQLITE_BLOB, FromBase64(value["blob"])};
  }
  return value.is_null() ? Cell() : Cell{SQLITE_TEXT, FromBase64(value.at("raw_text"))};
}

Change ToChange(const Json& line) {
  Change change{line.at("revision"), line.at("op"), line.at("table")};
  for (const Json& value : line.at("key")) {
    change.key.push_back(ToCell(value));
  }
  for (const auto& [name, value] : line.value("columns", Json::object_t())) {
    change.columns[name] = ToCell(value);
  }
  return change;
}

Findings Run(const Json& request) {
  const std::vector<std::string> shards = request.at("shards");
  const Site site{request.at("project"), request.at("root").get<std::string>(),
                  request.at("journal").get<std::string>(),
                  std::vector<std::filesystem::path>(shards.begin(), shards.end())};
  const Twin twin{request.at("twin").get<std::string>(), request.at("session_of")};
  const std::string stage = request.at("stage");
  Findings findings = stage == "safe"       ? CheckSafe(site)
                      : stage == "settled"  ? CheckSettled(site)
                      : stage == "restored" ? CheckRestored(site, twin)
                                            : Findings{"there is no stage " + stage};
  if (request.contains("feed")) {
    Replica replica;
    for (const Json& line : request["feed"]) {
      replica.Apply(ToChange(line));
    }
    const Findings more = replica.Check(twin);
    findings.insert(findings.end(), more.begin(), more.end());
  }
  return findings;
}

}  // namespace
}  // namespace coldshard::audit

int main() {
  const auto findings = coldshard::audit::Run(nlohmann::json::parse(std::cin));
  for (const std::string& finding : findings) {
    std::cout << finding << '\n';
  }
  return findings.empty() ? 0 : 1;
}
