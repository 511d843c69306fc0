#include "tests/disk/shim.h"

#include <filesystem>
#include <utility>

namespace coldshard {

// SQLite allocates this, with the real VFS's file straight after it.
struct Shim::File : sqlite3_file {
  static File& Of(sqlite3_file* file) { return *static_cast<File*>(file); }

  // The real file's `method`.
  template <auto method, typename... Arguments>
  static auto Pass(sqlite3_file* file, Arguments... arguments) {
    sqlite3_file* const real = Of(file).real();
    return (real->pMethods->*method)(real, arguments...);
  }

  static int Ask(sqlite3_file* file, Io::Kind kind, int64_t offset = 0,
                 std::string_view bytes = {}) {
    return Of(file).shim->Ask(kind, Of(file).path, offset, bytes);
  }

  static const sqlite3_io_methods* Methods();
  sqlite3_file* real() { return reinterpret_cast<sqlite3_file*>(this + 1); }

  Shim* shim;
  const char* path;  // Null for a temporary file.
};

const sqlite3_io_methods* Shim::File::Methods() {
  using M = sqlite3_io_methods;
  static constexpr M kMethods{
      .iVersion = 3,
      .xClose = [](sqlite3_file* file) { return Pass<&M::xClose>(file); },
      .xRead =
          [](sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
            const int code = Ask(file, Io::Kind::kRead, offset);
            return code == SQLITE_OK ? Pass<&M::xRead>(file, bytes, size, offset) : code;
          },
      .xWrite =
          [](sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
            const int code = Ask(file, Io::Kind::kWrite, offset,
                                 {static_cast<const char*>(bytes), static_cast<size_t>(size)});
            return code == SQLITE_OK ? Pass<&M::xWrite>(file, bytes, size, offset) : code;
          },
      .xTruncate =
          [](sqlite3_file* file, sqlite3_int64 size) {
            const int code = Ask(file, Io::Kind::kTruncate, size);
            return code == SQLITE_OK ? Pass<&M::xTruncate>(file, size) : code;
          },
      .xSync = [](sqlite3_file* file, int /*flags*/) { return Ask(file, Io::Kind::kSync); },
      .xFileSize = [](sqlite3_file* file,
                      auto... rest) { return Pass<&M::xFileSize>(file, rest...); },
      .xLock = [](sqlite3_file* file, auto... rest) { return Pass<&M::xLock>(file, rest...); },
      .xUnlock = [](sqlite3_file* file, auto... rest) { return Pass<&M::xUnlock>(file, rest...); },
      .xCheckReservedLock =
          [](sqlite3_file* file, auto... rest) {
            return Pass<&M::xCheckReservedLock>(file, rest...);
          },
      .xFileControl = [](sqlite3_file* file,
                         auto... rest) { return Pass<&M::xFileControl>(file, rest...); },
      .xSectorSize = [](sqlite3_file* file) { return Pass<&M::xSectorSize>(file); },
      .xDeviceCharacteristics =
          [](sqlite3_file* file) { return Pass<&M::xDeviceCharacteristics>(file); },
      .xShmMap = [](sqlite3_file* file, auto... rest) { return Pass<&M::xShmMap>(file, rest...); },
      .xShmLock =
          [](sqlite3_file* file, int first, int count, int flags) {
            constexpr int kCheckpointLock = 1;
            if (first == kCheckpointLock && (flags & SQLITE_SHM_LOCK) != 0) {
              Ask(file, Io::Kind::kLockCheckpoints);
            }
            return Pass<&M::xShmLock>(file, first, count, flags);
          },
      .xShmBarrier = [](sqlite3_file* file) { Pass<&M::xShmBarrier>(file); },
      .xShmUnmap = [](sqlite3_file* file,
                      auto... rest) { return Pass<&M::xShmUnmap>(file, rest...); },
      .xFetch = [](sqlite3_file* file, auto... rest) { return Pass<&M::xFetch>(file, rest...); },
      .xUnfetch =
          [](sqlite3_file* file, sqlite3_int64 offset, void* page) {
            Ask(file, Io::Kind::kUnmap);
            return Pass<&M::xUnfetch>(file, offset, page);
          },
  };
  return &kMethods;
}

Shim::Shim() : real_(sqlite3_vfs_find(nullptr)), vfs_{*real_, this} {
  vfs_.zName = "shim";
  vfs_.szOsFile += sizeof(File);
  vfs_.xOpen = [](sqlite3_vfs* vfs, auto... rest) {
    return static_cast<Vfs*>(vfs)->shim->Open(rest...);
  };
  vfs_.xDelete = [](sqlite3_vfs* vfs, auto... rest) {
    return static_cast<Vfs*>(vfs)->shim->Delete(rest...);
  };
  sqlite3_vfs_register(&vfs_, /*make_default=*/1);
}

Shim::~Shim() {
  sqlite3_vfs_unregister(&vfs_);
  sqlite3_vfs_register(real_, /*make_default=*/1);
}

void Shim::Observe(Observer observer) {
  const std::lock_guard lock(mutex_);
  observer_ = std::move(observer);
}

int Shim::Open(const char* path, sqlite3_file* file, int flags, int* flags_out) {
  File& ours = File::Of(file);
  ours = {{nullptr}, this, path};
  int code = Ask(Io::Kind::kOpen, path);
  if (code == SQLITE_OK) {
    code = real_->xOpen(real_, path, ours.real(), flags, flags_out);
    ours.pMethods = ours.real()->pMethods == nullptr ? nullptr : File::Methods();
  }
  return code;
}

int Shim::Delete(const char* path, int sync_folder) {
  int code = Ask(Io::Kind::kDelete, path);
  if (code == SQLITE_OK) {
    code = real_->xDelete(real_, path, /*sync_folder=*/0);
  }
  return code == SQLITE_OK && sync_folder != 0 ? Ask(Io::Kind::kSync, path) : code;
}

int Shim::Ask(Io::Kind kind, const char* path, int64_t offset, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  return path == nullptr || observer_ == nullptr
             ? SQLITE_OK
             : observer_(
                   {kind, std::filesystem::path(path).filename(), offset, std::string(bytes)});
}

}  // namespace coldshard
