# `cmake --install`. The component `service` is the executable with its manual and monitoring; `dev`
# is the protos, and the client library as find_package(coldshard).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME service)
install(TARGETS coldshard)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES deploy/prometheus/alerts.yml deploy/grafana/coldshard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/coldshard)
install(FILES deploy/systemd/coldshard.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/coldshard.conf DESTINATION lib/sysusers.d)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)
foreach(part IN ITEMS base proto client)
  set_target_properties(coldshard_${part} PROPERTIES EXPORT_NAME ${part})
  install(TARGETS coldshard_${part} EXPORT coldshard-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()

# These need none of the source tree's layout.
install(FILES base/status.h client/client.h client/feed.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/coldshard)
foreach(api IN ITEMS common feed search admin operations rescue sessions upkeep)
  set(stem ${PROJECT_BINARY_DIR}/proto/coldshard/v1/${api})
  install(FILES proto/coldshard/v1/${api}.proto ${stem}.pb.h ${stem}.grpc.pb.h
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/coldshard/v1)
endforeach()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/coldshard)
write_basic_package_version_file(coldshard-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT coldshard-targets NAMESPACE coldshard:: DESTINATION ${package_dir})
install(FILES cmake/coldshard-config.cmake ${PROJECT_BINARY_DIR}/coldshard-config-version.cmake
        DESTINATION ${package_dir})
