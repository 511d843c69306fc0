// What a disk may hold after a power cut, worked out from the I/O that came before it.
#pragma once

#include <compare>
#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "tests/disk/shim.h"

namespace coldshard {

// The bytes of each file in a folder, by name.
using Image = std::map<std::string, std::string>;

Image ReadImage(const std::filesystem::path& folder);
// Leaves nothing else in `folder`.
void WriteImage(const Image& image, const std::filesystem::path& folder);

// A sync covers one file. Until then any of its writes may be lost, sector by sector and in any
// order. As SQLite assumes by default, a write never harms the bytes beside it. The first sync of
// a log or a journal also syncs its folder, which settles the deletions among that database's
// files.
class Disk {
 public:
  // Of one file's changes, the first `whole` survive, and some sectors of the next `torn`.
  struct Kept {
    size_t whole = 0;
    size_t torn = 0;
    auto operator<=>(const Kept&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
  };
  // By file. It is small, and stays true as more I/O is applied.
  using Remains = std::map<std::string, Kept>;

  explicit Disk(Image synced) : first_(std::move(synced)) {}

  void Apply(const Io& io);

  // What a killed process leaves: everything, though the kernel still holds some of it.
  Remains Whole() const;
  // One for each set of files that could lose all of their unsynced changes.
  std::vector<Remains> LoseFileByFile() const;
  // Each file keeps some of its unsynced sectors.
  Remains Tear(std::mt19937& random) const;

  Image ImageOf(const Remains& remains) const;

 private:
  struct File {
    std::vector<Io> changes;
    size_t synced = 0;
    bool syncs_folder = false;
  };

  void SyncDeletions(std::string_view database);

  Image first_;
  std::map<std::string, File> files_;
};

}  // namespace coldshard
