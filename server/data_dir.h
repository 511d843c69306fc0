// The data directory: who has it, and the socket on which they can be reached.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace coldshard {

class DataDir {
 public:
  // Makes it, owner-only, if it is not there.
  static absl::StatusOr<std::unique_ptr<DataDir>> Open(const std::filesystem::path& path);

  DataDir(const DataDir&) = delete;
  DataDir& operator=(const DataDir&) = delete;
  ~DataDir();

  // Takes it for the coordinator (an empty `node`) or for one storage node, until this is destroyed
  // or the process dies. False if another process has it, or has just removed it.
  absl::StatusOr<bool> TryLock(const std::string& node);

  // The coordinator's socket, by a name that fits a socket address however deep the directory is.
  // Only this process can use that name.
  std::string socket_address() const;
  std::filesystem::path socket_path() const { return path_ / kSocket; }
  std::filesystem::path journal_path() const { return path_ / "journal.db"; }

  // If Open made the directory: removes the journal, which must be closed, and then the directory.
  void RemoveIfNew();

 private:
  static constexpr const char* kSocket = "coldshard.sock";

  DataDir(std::filesystem::path path, int descriptor, bool is_new);

  const std::filesystem::path path_;
  const int descriptor_;
  const bool is_new_;
  int node_lock_ = -1;
};

}  // namespace coldshard
