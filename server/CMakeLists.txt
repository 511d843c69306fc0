add_library(coldshard_log log.cc)
coldshard_target(coldshard_log WIRING)
target_link_libraries(coldshard_log PRIVATE spdlog::spdlog nlohmann_json::nlohmann_json)

add_subdirectory(config)
add_subdirectory(init)
add_subdirectory(coordinator)
