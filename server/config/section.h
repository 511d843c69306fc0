// Typed reads from one table of a TOML document. Every failure is BAD_CONFIG, and names the file,
// the line and the remedy.
#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/config/settings.h"

namespace coldshard::config {

// An absent key reads as empty; a key that is present must not be.
class Section {
 public:
  // The top level of `text`. `source` names it in errors, and its paths are relative to `folder`.
  static absl::StatusOr<Section> Parse(std::string_view text, std::string_view source,
                                       const std::filesystem::path& folder);

  // Assigns those of `settings` that are present. Refuses any key that is neither one of them nor
  // in `other_keys`.
  absl::Status Read(const std::vector<Setting>& settings,
                    std::vector<std::string_view> other_keys = {}) const;

  bool Has(std::string_view key) const { return table_->contains(key); }
  // Refuses a section that lacks `key`. `example` is a value to suggest.
  absl::Status Require(std::string_view key, std::string_view example) const;

  absl::StatusOr<std::string> Text(std::string_view key) const;
  // The required key `name`, which must be fit for a file name.
  absl::StatusOr<std::string> Name() const;
  // SQL names: no two may be the same but for case.
  absl::StatusOr<std::vector<std::string>> NameList(std::string_view key) const;
  absl::StatusOr<std::map<std::string, std::string>> NameMap(std::string_view key) const;

  absl::StatusOr<Section> Child(std::string_view key) const;
  absl::StatusOr<std::vector<Section>> Children(std::string_view key) const;

  // An error at the line of `key`, or at the section's own line if it is absent.
  absl::Status Fail(std::string_view key, std::string_view problem, std::string_view remedy) const;

 private:
  struct Document;

  Section(std::shared_ptr<const Document> document, const toml::table* table, std::string path);

  std::string PathOf(std::string_view key) const;
  absl::Status WrongValue(std::string_view key, std::string_view expected) const;
  absl::Status RefuseRepeats(std::string_view key, const std::vector<std::string>& names) const;

  std::shared_ptr<const Document> document_;
  const toml::table* table_;
  std::string path_;  // Such as "projects.sessions". Empty at the top level.
};

}  // namespace coldshard::config
