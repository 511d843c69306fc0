// A SQLite VFS that shows a test each I/O before it happens, and lets the test fail it.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace coldshard {

struct Io {
  enum class Kind {
    kOpen,
    kRead,
    kWrite,
    kTruncate,  // To `offset` bytes.
    kSync,
    kDelete,  // Followed by a kSync, if SQLite asks for the folder to be synced.
    // These cannot fail.
    kLockCheckpoints,
    kUnmap,  // Comes when a connection finds that another has written.
  };

  Kind kind = Kind::kOpen;
  std::string file;  // Its name, without the folder.
  int64_t offset = 0;
  std::string bytes;

  // The name of the database whose file, log or journal this is.
  std::string_view database() const { return std::string_view(file).substr(0, file.find('-')); }
};

// SQLite's default VFS for as long as it lives, so it must outlive the connections opened
// meanwhile. It passes no sync on to the real disk.
class Shim {
 public:
  // Returns SQLITE_OK to let the I/O happen, or the error that SQLite is to get in its place.
  // Called by one thread at a time, and never for a temporary file.
  using Observer = std::function<int(const Io&)>;

  Shim();
  Shim(const Shim&) = delete;
  Shim& operator=(const Shim&) = delete;
  ~Shim();

  void Observe(Observer observer);
  void StopObserving() { Observe(nullptr); }

 private:
  struct File;
  struct Vfs : sqlite3_vfs {
    Shim* shim;
  };

  int Open(const char* path, sqlite3_file* file, int flags, int* flags_out);
  int Delete(const char* path, int sync_folder);
  int Ask(Io::Kind kind, const char* path, int64_t offset = 0, std::string_view bytes = {});

  sqlite3_vfs* const real_;
  Vfs vfs_;
  std::recursive_mutex mutex_;  // An observer may use SQLite itself.
  Observer observer_;
};

}  // namespace coldshard
