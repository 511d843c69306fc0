// How verbs describe their arguments, and how a command line selects one.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"

namespace coldshard::cli {

class Context;

struct Option {
  // "--flag", "--option VALUE", or "POSITIONAL". "[POSITIONAL]" and every dashed form may be left
  // out, unless `required` is set.
  std::string usage;
  // A number must not be negative. Only a list takes empty words, or words that are not UTF-8.
  std::variant<bool*, int64_t*, std::string*, std::vector<std::string>*> target;
  std::string help;
  bool required = false;
  std::vector<std::string> choices;
};

struct Verb {
  std::string name;
  std::string help;
  // Their targets belong to `run`.
  std::vector<Option> options;
  // Either `run` or `subverbs`.
  std::function<absl::Status(Context&)> run;
  std::vector<Verb> subverbs;
};

// Accepted before or after the verb.
struct GlobalFlags {
  std::string config;
  std::string server;
  std::string project;
  std::string reason;
  std::string tls_certificate;
  std::string tls_key;
  std::string tls_ca;
  bool json = false;
};

struct Command {
  GlobalFlags flags;
  // Empty if the line asked for help or the version, which has then been printed.
  std::function<absl::Status(Context&)> run;
};

// `words` is without the program's name. BAD_REQUEST: it is no valid use of `verbs`.
absl::StatusOr<Command> ParseCommandLine(const std::vector<std::string>& words,
                                         const std::vector<Verb>& verbs);

}  // namespace coldshard::cli
