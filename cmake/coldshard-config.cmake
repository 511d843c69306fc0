# find_package(coldshard) gives the target coldshard::client.
include(CMakeFindDependencyMacro)

find_dependency(absl CONFIG)
find_dependency(fmt CONFIG)
find_dependency(OpenSSL)
# Current Protobuf ships a package file; Debian 12's needs CMake's own module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/coldshard-targets.cmake)
