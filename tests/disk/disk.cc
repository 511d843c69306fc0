#include "tests/disk/disk.h"

#include <algorithm>
#include <fstream>
#include <span>
#include <sstream>
#include <utility>

namespace coldshard {
namespace {

constexpr size_t kSectorBytes = 512;

void Write(std::string& file, size_t offset, std::string_view bytes) {
  file.resize(std::max(file.size(), offset + bytes.size()));
  bytes.copy(&file[offset], bytes.size());
}

void Change(Image& image, const Io& io) {
  if (io.kind == Io::Kind::kWrite) {
    Write(image[io.file], io.offset, io.bytes);
  } else if (io.kind == Io::Kind::kDelete) {
    image.erase(io.file);
  } else if (image.contains(io.file)) {
    image[io.file].resize(io.offset);
  }
}

void ChangeSomeSectors(Image& image, std::span<const Io> changes, std::mt19937& random) {
  // Rare losses leave whole commits after a hole, and frequent ones leave none.
  std::bernoulli_distribution lost(random() % 2 == 0 ? 0.002 : 0.3);
  for (const Io& io : changes) {
    if (io.kind != Io::Kind::kWrite) {
      Change(image, io);
    }
    for (size_t done = 0, size = 0; done < io.bytes.size(); done += size) {
      size = kSectorBytes - (io.offset + done) % kSectorBytes;
      if (!lost(random)) {
        Write(image[io.file], io.offset + done, std::string_view(io.bytes).substr(done, size));
      }
    }
  }
}

}  // namespace

Image ReadImage(const std::filesystem::path& folder) {
  Image image;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ostringstream bytes;
    bytes << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    image[entry.path().filename()] = bytes.str();
  }
  return image;
}

void WriteImage(const Image& image, const std::filesystem::path& folder) {
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  for (const auto& [name, bytes] : image) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }
}

void Disk::Apply(const Io& io) {
  File& file = files_[io.file];
  if (io.kind == Io::Kind::kSync) {
    file.synced = file.changes.size();
    if (std::exchange(file.syncs_folder, false)) {
      SyncDeletions(io.database());
    }
  } else if (io.kind == Io::Kind::kOpen) {
    file.syncs_folder = io.file != io.database();
  } else if (io.kind == Io::Kind::kWrite || io.kind == Io::Kind::kTruncate ||
             io.kind == Io::Kind::kDelete) {
    file.changes.push_back(io);
  }
}

void Disk::SyncDeletions(std::string_view database) {
  for (auto& [name, file] : files_) {
    const auto last = std::find_if(file.changes.rbegin(), file.changes.rend(), [&](const Io& io) {
      return io.kind == Io::Kind::kDelete && io.database() == database;
    });
    file.synced = std::max<size_t>(file.synced, file.changes.rend() - last);
  }
}

Disk::Remains Disk::Whole() const {
  Remains remains;
  for (const auto& [name, file] : files_) {
    remains[name].whole = file.changes.size();
  }
  return remains;
}

std::vector<Disk::Remains> Disk::LoseFileByFile() const {
  std::vector<Remains> all{Whole()};
  for (const auto& [name, file] : files_) {
    for (size_t i = 0, count = all.size(); file.synced < file.changes.size() && i < count; ++i) {
      all.emplace_back(all[i])[name].whole = file.synced;
    }
  }
  return all;
}

Disk::Remains Disk::Tear(std::mt19937& random) const {
  Remains remains;
  for (const auto& [name, file] : files_) {
    remains[name] = {file.synced, random() % (file.changes.size() - file.synced + 1)};
  }
  return remains;
}

Image Disk::ImageOf(const Remains& remains) const {
  Image image = first_;
  for (const auto& [name, kept] : remains) {
    const std::span<const Io> changes = files_.at(name).changes;
    for (const Io& io : changes.first(kept.whole)) {
      Change(image, io);
    }
    std::mt19937 random(kept.whole + kept.torn);
    ChangeSomeSectors(image, changes.subspan(kept.whole, kept.torn), random);
  }
  return image;
}

}  // namespace coldshard
