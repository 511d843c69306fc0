// What a disk may hold after a power cut, worked out from the I/O that came before it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <random>
#include <string>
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
  explicit Disk(const Image& synced);

  void Apply(const Io& io);

  // What a killed process leaves: everything, though the kernel still holds some of it.
  Image Whole() const;

  // One image for each set of files that could lose all of their unsynced changes.
  std::vector<Image> LoseFileByFile() const;

  // Each file keeps some of its unsynced sectors.
  Image Tear(std::mt19937& random) const;

 private:
  using Content = std::optional<std::string>;  // Nothing if the file does not exist.

  struct File {
    Content Latest() const;
    void SyncFirst(size_t changes);

    Content synced;
    std::vector<Io> unsynced;
    bool syncs_folder = false;
  };

  void SyncDeletions(std::string_view database);

  std::map<std::string, File> files_;
};

}  // namespace coldshard
