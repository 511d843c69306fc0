# It links none of the product's libraries, on purpose.
add_library(coldshard_audit audit.cc file.cc ownership.cc replica.cc rows.cc)
coldshard_target(coldshard_audit WIRING)
set_target_properties(coldshard_audit PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_audit PUBLIC SQLite::SQLite3 fmt::fmt)

add_executable(audit main.cc)
coldshard_target(audit WIRING)
target_link_libraries(audit PRIVATE coldshard_audit nlohmann_json::nlohmann_json OpenSSL::Crypto)
