# `cmake --install`: the executable, the protos, and the client library as find_package(coldshard).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS coldshard)

foreach(part IN ITEMS base proto client)
  set_target_properties(coldshard_${part} PROPERTIES EXPORT_NAME ${part})
  install(TARGETS coldshard_${part} EXPORT coldshard-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()

# These need none of the source tree's layout.
install(FILES base/status.h client/client.h client/feed.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/coldshard)
foreach(api IN ITEMS common feed search admin operations sessions upkeep)
  set(stem ${PROJECT_BINARY_DIR}/proto/coldshard/v1/${api})
  install(FILES proto/coldshard/v1/${api}.proto ${stem}.pb.h ${stem}.grpc.pb.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/coldshard/v1)
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/coldshard)
write_basic_package_version_file(coldshard-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT coldshard-targets NAMESPACE coldshard:: DESTINATION ${package_dir})
install(FILES cmake/coldshard-config.cmake ${PROJECT_BINARY_DIR}/coldshard-config-version.cmake
        DESTINATION ${package_dir})
