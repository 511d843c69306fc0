add_library(coldshard_rpc
  admin_replies.cc
  admin_service.cc
  convert.cc
  feed_service.cc
  index_status.cc
  jobs.cc
  page_bytes.cc
  projects.cc
  remote_rescue.cc
  remote_store.cc
  remote_upkeep.cc
  rescue_service.cc
  root_feed_calls.cc
  root_service.cc
  root_sessions.cc
  session_service.cc
  storage_node.cc
  storage_service.cc
  store_rescue_service.cc
  store_upkeep_service.cc
  topology.cc
  upkeep_service.cc)
coldshard_target(coldshard_rpc WIRING)
target_link_libraries(coldshard_rpc
  PUBLIC coldshard_auth coldshard_coordinator coldshard_upkeep coldshard_rescue coldshard_config coldshard_client
         coldshard_storage_proto)
# Every file here includes gRPC's headers, which take longer to parse than the file does.
set_target_properties(coldshard_rpc PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
# This one handles every value that a read or the change feed returns.
set_source_files_properties(page_bytes.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
