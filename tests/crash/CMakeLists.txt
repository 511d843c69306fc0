# `coldshard` with one more object file, which adds the crash points. It is never installed.
add_executable(coldshard_crashing ${PROJECT_SOURCE_DIR}/server/main.cc points.cc trigger.cc)
coldshard_target(coldshard_crashing WIRING)
target_link_libraries(coldshard_crashing PRIVATE coldshard_server_verbs SQLite::SQLite3)
