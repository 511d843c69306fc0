file(GLOB protos CONFIGURE_DEPENDS coldshard/v1/*.proto)

# One translation unit for each library: gRPC's headers take longer to parse than our code.
function(coldshard_proto_library target)
  foreach(name IN LISTS ARGN)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/coldshard/v1/${name})
    add_custom_command(
      OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}
              --cpp_out ${CMAKE_CURRENT_BINARY_DIR} --grpc_out ${CMAKE_CURRENT_BINARY_DIR}
              --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
              coldshard/v1/${name}.proto
      DEPENDS ${protos}
      COMMENT "Generating ${name}.proto")
    list(APPEND messages ${stem}.pb.cc)
    list(APPEND services ${stem}.grpc.pb.cc)
  endforeach()
  add_library(${target} ${messages} ${services})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${services} PROPERTIES UNITY_GROUP services)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  target_compile_options(${target} PRIVATE -w $<$<CONFIG:Release>:-Og>)
  target_link_libraries(${target} PUBLIC gRPC::grpc++ protobuf::libprotobuf)
endfunction()

coldshard_proto_library(coldshard_proto common feed search admin operations sessions upkeep rescue)
coldshard_proto_library(coldshard_storage_proto storage root search_storage store_upkeep store_rescue)
target_link_libraries(coldshard_storage_proto PUBLIC coldshard_proto)
