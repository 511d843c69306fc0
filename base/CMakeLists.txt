add_library(coldshard_base async.cc files.cc status.cc text.cc user_file.cc)
coldshard_target(coldshard_base)
target_link_libraries(coldshard_base
  PUBLIC absl::status absl::statusor absl::strings absl::time absl::synchronization fmt::fmt
  PRIVATE $<BUILD_INTERFACE:utf8cpp>)
