set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

set(COLDSHARD_SANITIZE "" CACHE STRING "The sanitizers to build with, as for -fsanitize=")
if(COLDSHARD_SANITIZE)
  # The last keeps ccache's entries the same in every checkout.
  add_compile_options(-fsanitize=${COLDSHARD_SANITIZE} -fno-sanitize-recover=all
    -D_GLIBCXX_ASSERTIONS -g1 -fdebug-compilation-dir=.)
  add_link_options(-fsanitize=${COLDSHARD_SANITIZE})
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE_PROGRAM})
endif()

# The warnings and include root of our own code. Pass WIRING for a target that only glues libraries
# together: it is on no hot path, and compiles in half the time with little optimisation.
function(coldshard_target target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>
    # GCC 12 reports both falsely, inside the standard library.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
  if("WIRING" IN_LIST ARGN)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
  endif()
endfunction()
