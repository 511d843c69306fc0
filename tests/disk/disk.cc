#include "tests/disk/disk.h"

#include <algorithm>
#include <fstream>
#include <span>
#include <sstream>
#include <utility>

namespace coldshard {
namespace {

constexpr size_t kSectorBytes = 512;

void Write(std::optional<std::string>& content, size_t offset, std::string_view bytes) {
  std::string& file = content ? *content : content.emplace();
  file.resize(std::max(file.size(), offset + bytes.size()));
  bytes.copy(&file[offset], bytes.size());
}

void Change(std::optional<std::string>& content, const Io& io) {
  if (io.kind == Io::Kind::kWrite) {
    Write(content, io.offset, io.bytes);
  } else if (io.kind == Io::Kind::kDelete) {
    content.reset();
  } else if (content) {
    content->resize(io.offset);
  }
}

void Put(Image& image, const std::string& name, const std::optional<std::string>& content) {
  if (content) {
    image[name] = *content;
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

Disk::Content Disk::File::Latest() const {
  Content content = synced;
  for (const Io& io : unsynced) {
    Change(content, io);
  }
  return content;
}

void Disk::File::SyncFirst(size_t changes) {
  for (const Io& io : std::span(unsynced).first(changes)) {
    Change(synced, io);
  }
  unsynced.erase(unsynced.begin(), unsynced.begin() + static_cast<ptrdiff_t>(changes));
}

Disk::Disk(const Image& synced) {
  for (const auto& [name, bytes] : synced) {
    files_[name].synced = bytes;
  }
}

void Disk::Apply(const Io& io) {
  File& file = files_[io.file];
  if (io.kind == Io::Kind::kSync) {
    file.SyncFirst(file.unsynced.size());
    if (std::exchange(file.syncs_folder, false)) {
      SyncDeletions(io.database());
    }
  } else if (io.kind == Io::Kind::kOpen) {
    file.syncs_folder = io.file != io.database();
  } else if (io.kind == Io::Kind::kWrite || io.kind == Io::Kind::kTruncate ||
             io.kind == Io::Kind::kDelete) {
    file.unsynced.push_back(io);
  }
}

void Disk::SyncDeletions(std::string_view database) {
  for (auto& [name, file] : files_) {
    const auto last = std::find_if(file.unsynced.rbegin(), file.unsynced.rend(), [&](const Io& io) {
      return io.kind == Io::Kind::kDelete && io.database() == database;
    });
    file.SyncFirst(file.unsynced.rend() - last);
  }
}

Image Disk::Whole() const {
  Image image;
  for (const auto& [name, file] : files_) {
    Put(image, name, file.Latest());
  }
  return image;
}

std::vector<Image> Disk::LoseFileByFile() const {
  std::vector<Image> images(1);
  for (const auto& [name, file] : files_) {
    const Content latest = file.Latest();
    for (size_t i = 0, count = images.size(); i < count; ++i) {
      if (latest != file.synced) {
        Put(images.emplace_back(images[i]), name, latest);
      }
      Put(images[i], name, file.synced);
    }
  }
  return images;
}

Image Disk::Tear(std::mt19937& random) const {
  Image image;
  for (const auto& [name, file] : files_) {
    Content content = file.synced;
    // Rare losses leave whole commits after a hole, and frequent ones leave none.
    std::bernoulli_distribution lost(random() % 2 == 0 ? 0.002 : 0.3);
    for (const Io& io : std::span(file.unsynced).first(random() % (file.unsynced.size() + 1))) {
      if (io.kind != Io::Kind::kWrite) {
        Change(content, io);
      }
      for (size_t done = 0, size = 0; done < io.bytes.size(); done += size) {
        size = kSectorBytes - (io.offset + done) % kSectorBytes;
        if (!lost(random)) {
          Write(content, io.offset + done, std::string_view(io.bytes).substr(done, size));
        }
      }
    }
    Put(image, name, content);
  }
  return image;
}

}  // namespace coldshard
