add_library(coldshard_log log.cc)
coldshard_target(coldshard_log WIRING)
target_link_libraries(coldshard_log PRIVATE spdlog::spdlog nlohmann_json::nlohmann_json)

add_subdirectory(config)
add_subdirectory(auth)
add_subdirectory(init)
add_subdirectory(coordinator)
add_subdirectory(upkeep)
add_subdirectory(rescue)
add_subdirectory(rpc)
add_subdirectory(ops)
add_subdirectory(search)

add_library(coldshard_metrics node_metrics.cc project_metrics.cc)
coldshard_target(coldshard_metrics WIRING)
target_compile_definitions(coldshard_metrics PRIVATE COLDSHARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(coldshard_metrics PUBLIC coldshard_coordinator prometheus-cpp::core)

add_library(coldshard_server
  apis.cc data_dir.cc exposure.cc listener.cc monitor.cc readiness.cc service.cc)
coldshard_target(coldshard_server WIRING)
set_target_properties(coldshard_server PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_server
  PUBLIC coldshard_ops coldshard_rpc coldshard_search
  PRIVATE coldshard_metrics gRPC::grpc++_reflection civetweb::civetweb)

add_subdirectory(verbs)
