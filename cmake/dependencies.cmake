# Finds all that the build needs, and names everything that is missing in one message.
set(missing_packages)

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkg-config)
endif()

# Gives each library the target PkgConfig::<module>, and lists Rushlight's own in runtime_modules.
set(library_list ${PROJECT_SOURCE_DIR}/scripts/libraries.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_list})
file(STRINGS ${library_list} libraries)
set(runtime_modules)
foreach(library IN LISTS libraries)
  separate_arguments(library)
  list(POP_FRONT library module package)
  if(NOT module STREQUAL cmocka)
    list(APPEND runtime_modules ${module})
  elseif(NOT RUSHLIGHT_TESTS)
    continue()
  endif()
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(NOT ${module}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endforeach()

if(RUSHLIGHT_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing_packages python3-dev)
  endif()
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  # CMake wraps a message's lines unless they are indented.
  message(FATAL_ERROR "Rushlight needs packages that were not found. On Debian or Ubuntu:\n"
                      "  apt-get install ${missing_packages}\n")
endif()
