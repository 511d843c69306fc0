#pragma once

#include <sqlite3.h>

namespace coldshard {

// Comes between SQLite and one of its open files, for as long as it lives. The owner replaces some
// of methods(), and passes those calls on to real().
template <typename Owner>
class Interposer {
 public:
  // Does nothing unless `file` is open.
  Interposer(Owner& owner, sqlite3_file* file)
      : file_(file), real_(file == nullptr ? nullptr : file->pMethods) {
    if (real_ != nullptr) {
      table_ = {*real_, &owner};
      file_->pMethods = &table_.methods;
    }
  }
  Interposer(const Interposer&) = delete;
  Interposer& operator=(const Interposer&) = delete;
  ~Interposer() {
    if (real_ != nullptr) {
      file_->pMethods = real_;
    }
  }

  static Owner& OwnerOf(sqlite3_file* file) {
    return *reinterpret_cast<const Table*>(file->pMethods)->owner;
  }

  sqlite3_io_methods& methods() { return table_.methods; }
  const sqlite3_io_methods& real() const { return *real_; }
  sqlite3_file* file() const { return file_; }

 private:
  // SQLite hands back only the file, so its method table carries the way back to the owner.
  struct Table {
    sqlite3_io_methods methods;
    Owner* owner;
  };

  sqlite3_file* const file_;
  const sqlite3_io_methods* const real_;
  Table table_{};
};

}  // namespace coldshard
