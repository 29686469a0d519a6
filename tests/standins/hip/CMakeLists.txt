# The second is a copy such as a framework bundles.
foreach(target standin_hip standin_hip_bundled)
    add_library(${target} SHARED hip.c ../cuda/model.c)
    target_include_directories(${target} PRIVATE ../cuda)
    target_link_libraries(${target} PRIVATE Threads::Threads)
endforeach()
set_target_properties(standin_hip PROPERTIES OUTPUT_NAME amdhip64 SUFFIX .so.6)
set_target_properties(standin_hip_bundled PROPERTIES OUTPUT_NAME amdhip64-bundled)

find_path(HIP_HEADERS hip/hip_runtime_api.h
    HINTS ENV ROCM_PATH /opt/rocm ${PROJECT_SOURCE_DIR}/.deps/debs/usr PATH_SUFFIXES include)
if(HIP_HEADERS)
    add_library(check_hip_declarations OBJECT declarations.c)
    target_include_directories(check_hip_declarations PRIVATE ../cuda ${PROJECT_SOURCE_DIR}/lib)
    target_include_directories(check_hip_declarations SYSTEM PRIVATE ${HIP_HEADERS})
endif()
