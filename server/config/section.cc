#include "server/config/section.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "server/config/names.h"

namespace coldshard::config {
namespace {

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (absl::ascii_tolower(letter) == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string RemedyForUnknown(std::string_view key, const std::vector<std::string_view>& known) {
  const auto distance = [&](std::string_view name) { return EditDistance(key, name); };
  const std::string_view nearest = std::ranges::min(known, {}, distance);
  if (distance(nearest) <= 1 + nearest.size() / 4) {
    return fmt::format("did you mean `{}`?", nearest);
  }
  return fmt::format("remove it, or move it to its section; the keys here are {}",
                     fmt::join(known, ", "));
}

std::optional<std::string> TextOf(const toml::node& node) {
  const auto text = node.value_exact<std::string>();
  return text && !text->empty() && text->find('\0') == std::string::npos ? text : std::nullopt;
}

// The value as Assign takes it, if its TOML type suits the setting.
std::optional<std::string> SpellingOf(const toml::node& node, const Setting& setting) {
  const bool count = std::holds_alternative<Count>(setting.kind);
  if (std::holds_alternative<Flag>(setting.kind)) {
    return node.is_boolean() ? std::optional(fmt::to_string(node.ref<bool>())) : std::nullopt;
  }
  if (node.is_integer() && (count || std::holds_alternative<ByteSize>(setting.kind))) {
    return fmt::to_string(node.ref<int64_t>());
  }
  return count ? std::nullopt : node.value_exact<std::string>();
}

absl::Status ErrorAt(std::string_view source, const toml::source_region& region,
                     std::string_view problem, std::string_view remedy) {
  return Error(Reason::kBadConfig,
               Printable(fmt::format("{}:{}: {}", source, region.begin.line, problem)),
               Printable(remedy));
}

}  // namespace

struct Section::Document {
  toml::table top;
  std::string source;
  std::filesystem::path folder;
};

Section::Section(std::shared_ptr<const Document> document, const toml::table* table,
                 std::string path)
    : document_(std::move(document)), table_(table), path_(std::move(path)) {}

absl::StatusOr<Section> Section::Parse(std::string_view text, std::string_view source,
                                       const std::filesystem::path& folder) {
  // So that a multi-line string is the same however the file was saved.
  std::string unix_text = absl::StrReplaceAll({text.data(), text.size()}, {{"\r\n", "\n"}});
  try {
    auto document = std::make_shared<const Document>(
        Document{toml::parse(unix_text), std::string(source), folder});
    return Section(document, &document->top, "");
  } catch (const toml::parse_error& error) {
    return ErrorAt(source, error.source(), error.description(),
                   "correct that line: the config is TOML, saved as UTF-8");
  }
}

absl::Status Section::Read(const std::vector<Setting>& settings,
                           std::vector<std::string_view> other_keys) const {
  std::vector<std::string_view> known = std::move(other_keys);
  for (const Setting& setting : settings) {
    known.push_back(setting.name);
    if (const toml::node* node = table_->get(setting.name)) {
      const std::optional<std::string> text = SpellingOf(*node, setting);
      if (!text || !Assign(setting, *text, document_->folder)) {
        return WrongValue(setting.name, Expected(setting));
      }
    }
  }
  for (const auto& [key, node] : *table_) {
    if (std::ranges::find(known, key.str()) == known.end()) {
      return Fail(key, fmt::format("unknown key `{}`", PathOf(key)), RemedyForUnknown(key, known));
    }
  }
  return absl::OkStatus();
}

absl::Status Section::Require(std::string_view key, std::string_view example) const {
  if (Has(key)) {
    return absl::OkStatus();
  }
  return Fail(key, fmt::format("`{}` is missing", PathOf(key)),
              fmt::format("add a line such as {} = {}", key, example));
}

absl::StatusOr<std::string> Section::Text(std::string_view key) const {
  if (!Has(key)) {
    return std::string();
  }
  if (std::optional<std::string> text = TextOf(table_->at(key))) {
    return *std::move(text);
  }
  return WrongValue(key, "text in quotes, not empty");
}

absl::StatusOr<std::string> Section::Name() const {
  RETURN_IF_ERROR(Require("name", R"("main")"));
  ASSIGN_OR_RETURN(std::string name, Text("name"));
  if (!IsValidName(name)) {
    return Fail("name", fmt::format("`{}` cannot be `{}`", PathOf("name"), name),
                fmt::format("use 1 to {} letters, digits, `_` or `-`", kMaxNameLength));
  }
  return name;
}

absl::StatusOr<std::vector<std::string>> Section::NameList(std::string_view key) const {
  std::vector<std::string> names;
  if (!Has(key)) {
    return names;
  }
  const toml::array* array = table_->get_as<toml::array>(key);
  if (array == nullptr ||
      !std::all_of(array->begin(), array->end(), [](const auto& item) { return TextOf(item); })) {
    return WrongValue(key, R"(a list of names, such as ["a", "b"])");
  }
  for (const toml::node& item : *array) {
    names.push_back(item.ref<std::string>());
  }
  RETURN_IF_ERROR(RefuseRepeats(key, names));
  return names;
}

absl::StatusOr<std::map<std::string, std::string>> Section::NameMap(std::string_view key) const {
  if (Has(key) && !table_->at(key).is_table()) {
    return WrongValue(key, R"(pairs of names, such as { a = "b" })");
  }
  ASSIGN_OR_RETURN(const Section child, Child(key));
  std::map<std::string, std::string> pairs;
  std::vector<std::string> names;
  for (const auto& [name, node] : *child.table_) {
    names.emplace_back(name.str());
    ASSIGN_OR_RETURN(pairs[names.back()], child.Text(name));
  }
  RETURN_IF_ERROR(RefuseRepeats(key, names));
  return pairs;
}

absl::StatusOr<Section> Section::Child(std::string_view key) const {
  static const toml::table kEmpty;
  const toml::table* child = Has(key) ? table_->get_as<toml::table>(key) : &kEmpty;
  if (child == nullptr) {
    return Fail(key, fmt::format("`{}` must be a section", PathOf(key)),
                fmt::format("start it with the line [{}]", PathOf(key)));
  }
  return Section(document_, child, PathOf(key));
}

absl::StatusOr<std::vector<Section>> Section::Children(std::string_view key) const {
  std::vector<Section> children;
  if (!Has(key)) {
    return children;
  }
  if (!table_->at(key).is_array_of_tables()) {
    return Fail(key, fmt::format("`{}` must be a list of sections", PathOf(key)),
                fmt::format("start each with the line [[{}]]", PathOf(key)));
  }
  for (const toml::node& item : *table_->get_as<toml::array>(key)) {
    children.push_back(Section(document_, item.as_table(), PathOf(key)));
  }
  return children;
}

absl::Status Section::Fail(std::string_view key, std::string_view problem,
                           std::string_view remedy) const {
  return ErrorAt(document_->source, Has(key) ? table_->at(key).source() : table_->source(), problem,
                 remedy);
}

std::string Section::PathOf(std::string_view key) const {
  return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
}

absl::Status Section::WrongValue(std::string_view key, std::string_view expected) const {
  return Fail(key, fmt::format("`{}` has an invalid value", PathOf(key)),
              fmt::format("set it to {}", expected));
}

absl::Status Section::RefuseRepeats(std::string_view key,
                                    const std::vector<std::string>& names) const {
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::any_of(names.begin(), name, [&](const auto& seen) { return SameName(seen, *name); })) {
      return Fail(key, fmt::format("`{}` names `{}` twice", PathOf(key), *name), "remove one");
    }
  }
  return absl::OkStatus();
}

}  // namespace coldshard::config
