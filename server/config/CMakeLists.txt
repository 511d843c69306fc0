add_library(coldshard_config
  access_entry.cc config.cc project_entry.cc section.cc settings.cc throttles.cc)
coldshard_target(coldshard_config WIRING)
# Each file would otherwise parse toml++'s headers again.
set_target_properties(coldshard_config PROPERTIES UNITY_BUILD ON)
target_link_libraries(coldshard_config PUBLIC coldshard_base PRIVATE tomlplusplus::tomlplusplus)
