add_library(coldshard_cli
  command_line.cc
  console.cc
  context.cc
  format.cc
  index_status.cc
  interrupts.cc
  json.cc
  long_call.cc
  progress_bar.cc
  run.cc
  verbs.cc
  verbs/abandon.cc
  verbs/archive.cc
  verbs/audit.cc
  verbs/backup.cc
  verbs/check.cc
  verbs/compact.cc
  verbs/consumers.cc
  verbs/delete.cc
  verbs/detach.cc
  verbs/erase.cc
  verbs/export.cc
  verbs/feed.cc
  verbs/freeze.cc
  verbs/gc.cc
  verbs/locate.cc
  verbs/migrations.cc
  verbs/project.cc
  verbs/read.cc
  verbs/rebuild_index.cc
  verbs/recover.cc
  verbs/rehome.cc
  verbs/restore.cc
  verbs/scrub.cc
  verbs/search.cc
  verbs/sessions.cc
  verbs/shard.cc
  verbs/status.cc
  verbs/sweep.cc
  verbs/throttle.cc
  verbs/unfreeze.cc
  verbs/verify.cc
  verbs/write.cc)
coldshard_target(coldshard_cli WIRING)
# gRPC's headers are parsed once, and CLI11's once beside them.
set_target_properties(coldshard_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(command_line.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS COLDSHARD_VERSION="${PROJECT_VERSION}")
# This one handles every value that `read` and `feed` print.
set_source_files_properties(json.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
target_link_libraries(coldshard_cli
  PUBLIC coldshard_client
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
