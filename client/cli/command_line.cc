#include "client/cli/command_line.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/text.h"

namespace coldshard::cli {
namespace {

// CLI11 splits a word such as "[a,b]" and swallows "++", yet either may be a session's key. Such
// words are hidden behind a NUL, which no real argument contains.
std::string Shield(const std::string& word) {
  return word.starts_with('[') || word == "++" ? '\0' + word : word;
}

std::string Unshield(std::string text) {
  std::erase(text, '\0');
  return text;
}

struct Storer {
  const Option& option;
  const CLI::results_t& words;

  void operator()(bool* flag) const { Require(absl::SimpleAtob(words.back(), flag), "no value"); }

  void operator()(int64_t* number) const {
    Require(absl::SimpleAtoi(words.back(), number) && *number >= 0, "a whole number, 0 or more");
  }

  void operator()(std::string* text) const {
    *text = Unshield(words.back());
    Require(!text->empty() && IsValidUtf8(*text), "some text, in UTF-8");
    Require(option.choices.empty() || std::ranges::count(option.choices, *text) > 0,
            fmt::format("one of {}", fmt::join(option.choices, ", ")));
  }

  void operator()(std::vector<std::string>* list) const {
    std::ranges::transform(words, std::back_inserter(*list), Unshield);
  }

  void Require(bool holds, std::string_view expected) const {
    if (!holds) {
      throw CLI::ValidationError(
          fmt::format(R"({} takes {}, not "{}")", option.usage, expected, words.back()));
    }
  }
};

void AddOption(CLI::App& app, const Option& option) {
  const size_t space = option.usage.find(' ');
  std::string name = option.usage.substr(0, space);
  const bool required = option.required || (!name.starts_with('-') && !name.starts_with('['));
  std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
  CLI::Option* added = app.add_option(name, CLI::callback_t([&option](const CLI::results_t& words) {
                                        std::visit(Storer{option, words}, option.target);
                                        return true;
                                      }),
                                      option.help);
  added->required(required);
  added->type_name(space == std::string::npos ? "" : option.usage.substr(space + 1));
  if (std::holds_alternative<bool*>(option.target)) {
    added->expected(0)->take_last();
  } else if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    added->expected(1, -1)->allow_extra_args();
  }
}

void AddVerbs(CLI::App& parent, const std::vector<Verb>& verbs, Command& command) {
  // At most one, so that a KEY may be the name of a verb.
  parent.require_subcommand(0, 1);
  for (const Verb& verb : verbs) {
    CLI::App& app = *parent.add_subcommand(verb.name, verb.help);
    app.group("Verbs");
    for (const Option& option : verb.options) {
      AddOption(app, option);
    }
    if (verb.run) {
      app.callback([&] { command.run = verb.run; });
    } else {
      AddVerbs(app, verb.subverbs, command);
    }
  }
}

absl::Status UsageError(const CLI::App& top, std::string_view problem) {
  std::string path = "coldshard";
  for (const CLI::App* app = &top; !app->get_subcommands().empty();) {
    app = app->get_subcommands().front();
    path += " " + app->get_name();
  }
  return Error(Reason::kBadRequest, Printable(Unshield(std::string(problem))), path + " --help");
}

}  // namespace

absl::StatusOr<Command> ParseCommandLine(const std::vector<std::string>& words,
                                         const std::vector<Verb>& verbs) {
  Command command;
  const std::vector<Option> globals = {
      {"--config FILE", &command.flags.config, "The config (default: ./coldshard.toml)"},
      {"--server ADDRESS", &command.flags.server, "Talk to the service at unix:PATH or HOST:PORT"},
      {"--tls-certificate FILE", &command.flags.tls_certificate, "With --server: who you are"},
      {"--tls-key FILE", &command.flags.tls_key, "That certificate's key"},
      {"--tls-ca FILE", &command.flags.tls_ca, "Who signed the service's certificate"},
      {"--project NAME", &command.flags.project, "Needed only where there are several"},
      {"--reason TEXT", &command.flags.reason,
       "Why: the audit log keeps it with an admin's action"},
      {"--json", &command.flags.json, "Print results as JSON, one object a line"},
  };
  CLI::App app("Moves finished sessions out of a SQLite database, and keeps them readable.",
               "coldshard");
  app.fallthrough();
  app.footer(
      "--config, --server, --tls-*, --project, --reason and --json go before or after the verb.\n"
      "Exit status: 0 done, 1 refused or failed, 2 bad usage or config.");
  app.get_formatter()->label("SUBCOMMAND", "VERB");
  app.set_version_flag("--version", "coldshard " COLDSHARD_VERSION);
  for (const Option& option : globals) {
    AddOption(app, option);
  }
  AddVerbs(app, verbs, command);

  std::vector<std::string> reversed;
  std::transform(words.rbegin(), words.rend(), std::back_inserter(reversed), Shield);
  try {
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Command{};
  } catch (const CLI::ExtrasError&) {
    return UsageError(app, fmt::format("`{}` is not {}", app.remaining(true).front(),
                                       app.get_subcommands().empty() ? "a verb" : "expected here"));
  } catch (const CLI::ParseError& error) {
    return UsageError(app, error.what());
  }
  if (!command.run) {
    return UsageError(app, "a verb is needed");
  }
  return command;
}

}  // namespace coldshard::cli
