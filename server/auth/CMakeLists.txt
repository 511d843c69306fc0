add_library(coldshard_auth
  authorize.cc caller.cc certificates.cc current_call.cc gate.cc policy.cc rpc_metrics.cc
  stand_in.cc)
coldshard_target(coldshard_auth WIRING)
# Each file would otherwise parse gRPC's headers again.
set_target_properties(coldshard_auth PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(coldshard_auth PUBLIC coldshard_client coldshard_log prometheus-cpp::core)
