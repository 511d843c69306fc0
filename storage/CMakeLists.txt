add_library(coldshard_storage
  codec/chunk.cc
  codec/column.cc
  codec/layout.cc
  codec/session_hash.cc
  codec/sha256.cc
  codec/tuple.cc
  root/catalog.cc
  sql/database.cc
  sql/query.cc
  sql/quote.cc
  sql/utf16.cc)
coldshard_target(coldshard_storage)
target_link_libraries(coldshard_storage
  PUBLIC coldshard_base absl::node_hash_map absl::cleanup SQLite::SQLite3
  PRIVATE OpenSSL::Crypto zstd::libzstd_shared utf8cpp)
