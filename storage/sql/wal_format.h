// What coldshard relies on of the write-ahead log's format, which all SQLite versions share:
// https://sqlite.org/walformat.html, and https://sqlite.org/fileformat2.html, section 4.1.
#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <optional>

namespace coldshard::wal {

inline constexpr int kHeaderBytes = 32;
inline constexpr int kFrameHeaderBytes = 24;

// Locks, in the log's index.
inline constexpr int kWriteLock = 0;
inline constexpr int kCheckpointLock = 1;
// Shared by readers of the database alone. A checkpoint takes it just before it copies.
inline constexpr int kDatabaseReadLock = 3;
// Shared by readers of the log. Only a reset takes all four at once.
inline constexpr int kFirstLogReadLock = 4;
inline constexpr int kLogReadLocks = 4;

// The positions of 32-bit words in the header of the log's index.
enum class IndexWord { kLastFrame = 4, kFirstSalt = 8, kSecondSalt = 9 };

// Of the main database. The log's has no methods until the connection has opened it.
sqlite3_file* DatabaseFile(sqlite3* connection);
sqlite3_file* LogFile(sqlite3* connection);

// `database` must have its log open.
std::optional<uint32_t> ReadIndex(sqlite3_file* database, IndexWord word);

}  // namespace coldshard::wal
