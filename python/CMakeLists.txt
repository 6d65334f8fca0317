# One binary for every Python from 3.10. Python_add_library gains USE_SABI only in CMake 3.26.
Python_add_library(rushlight_python MODULE
  native/cuda.c native/custom_operator.c native/dlpack.c native/embeddings.c native/errors.c native/frame.c
  native/guard.c native/model.c native/module.c native/operator.c native/sharding.c native/te.c
  native/tensor_object.c native/tolist.c)
set(package ${PROJECT_BINARY_DIR}/python/rushlight)
set_target_properties(rushlight_python PROPERTIES
  OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(rushlight_python PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(rushlight_python PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(rushlight_python PRIVATE rushlight_static m)
# Keeps the library's symbols apart from those of a librushlight.so in the same process.
target_link_options(rushlight_python PRIVATE LINKER:--exclude-libs,ALL)

# NVIDIA's wheels put their libraries here under site-packages, and the loader looks in the caller's run path.
set(nvidia_wheels nvidia/cu13/lib nvidia/cublas/lib nvidia/cuda_nvrtc/lib nvidia/cudnn/lib nvidia/cusparse/lib)
list(TRANSFORM nvidia_wheels PREPEND "$ORIGIN/../" OUTPUT_VARIABLE beside_package)
list(TRANSFORM nvidia_wheels PREPEND "${Python_SITELIB}/" OUTPUT_VARIABLE in_site_packages)
set_property(TARGET rushlight_python APPEND PROPERTY INSTALL_RPATH ${beside_package})
set_property(TARGET rushlight_python APPEND PROPERTY BUILD_RPATH ${in_site_packages})

if(SKBUILD)
  install(TARGETS rushlight_python LIBRARY DESTINATION rushlight)
else()
  # Makes <build>/python an importable package that follows edits to the source.
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rushlight
       rushlight/*.py rushlight/*.pyi rushlight/py.typed rushlight/torch/*.py)
  file(MAKE_DIRECTORY ${package}/torch)
  foreach(source ${sources})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rushlight/${source} ${package}/${source} SYMBOLIC)
  endforeach()
endif()
