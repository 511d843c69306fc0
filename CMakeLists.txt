cmake_minimum_required(VERSION 3.25)
project(coldshard VERSION 0.1.0 LANGUAGES C CXX)

option(COLDSHARD_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(base)
add_subdirectory(proto)
add_subdirectory(storage)
add_subdirectory(client)
add_subdirectory(server)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(COLDSHARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
