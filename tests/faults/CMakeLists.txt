foreach(name test_soak test_upsets)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE test_support gpugauge_internal)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
target_link_options(test_upsets PRIVATE LINKER:--wrap=clock_gettime)
target_sources(test_soak PRIVATE footprint.c)

add_executable(soaker soaker.c footprint.c)
target_link_libraries(soaker PRIVATE gpugauge_internal)

# Programs in which any one call can be made to fail. They find each other in their own folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/faulty)

function(add_injector name wrappers)
    add_library(${name} OBJECT ${wrappers} ${ARGN})
    file(READ ${wrappers} text)
    string(REGEX MATCHALL "\nFAILS\\([^,]+, [A-Za-z0-9_]+" wrapped "${text}")
    list(TRANSFORM wrapped REPLACE ".*, " "LINKER:--wrap=")
    target_link_options(${name} INTERFACE ${wrapped})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wrappers})
endfunction()

add_injector(injector inject_system.c inject.c inject_clock.c inject_vendor.c)
target_link_libraries(injector PUBLIC gpugauge_internal)
target_link_options(injector INTERFACE LINKER:--wrap=asprintf,--wrap=clock_gettime,--wrap=dlsym)

pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(wrapped REQUIRED IMPORTED_TARGET jansson libmicrohttpd smartcols sqlite3 zlib)
add_injector(tools_injector inject_libraries.c)
target_link_libraries(tools_injector PUBLIC PkgConfig::archive PkgConfig::wrapped)

function(add_faulty name)
    add_executable(faulty_${name} ${ARGN})
    set_target_properties(faulty_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(faulty_${name} PRIVATE injector gpugauge_internal)
endfunction()

add_faulty(session session.c session_steps.c session_streams.c)
target_include_directories(faulty_session PRIVATE ..)
target_compile_definitions(faulty_session PRIVATE STANDINS="${PROJECT_BINARY_DIR}/tests")
add_faulty(lock_owner ../clocks/lock_owner.c)
add_faulty(gpugauge-guardian $<TARGET_OBJECTS:gpugauge-guardian>)

# The very objects that ship, linked anew.
foreach(name gpugauge gpugauge-capture gpugauge-serve)
    add_faulty(${name} $<TARGET_OBJECTS:${name}>)
    target_link_libraries(faulty_${name} PRIVATE
        tools_injector $<TARGET_PROPERTY:${name},LINK_LIBRARIES>)
endforeach()
