cmake_minimum_required(VERSION 3.25)
project(coldshard_example LANGUAGES C CXX)

find_package(coldshard REQUIRED)

add_executable(chat chat.cc)
target_link_libraries(chat PRIVATE coldshard::client)
