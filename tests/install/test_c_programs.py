"""A C program finds the library in each of the usual ways."""

import re
from pathlib import Path

import pytest

from support.install import output_of
from support.project import SOURCE

pytestmark = pytest.mark.plain_build

PROGRAM = SOURCE / "examples/first_reading.c"


def check(program, **options):
    assert re.fullmatch(r"(gpu\d: \d+ W\n){4}", output_of(program, **options))


def build_with_cmake(finding, *options):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user C)
        {finding}
        foreach(library gpugauge static)
            add_executable(with_${{library}} {PROGRAM})
            target_link_libraries(with_${{library}} PRIVATE gpugauge::${{library}})
        endforeach()
    """)
    output_of("cmake", "-S.", "-Bbuild", "-GNinja", *options)
    output_of("cmake", "--build", "build")
    check("build/with_gpugauge")
    check("build/with_static")
    assert "libgpugauge" not in output_of("ldd", "build/with_static")


def test_through_find_package(shelf):
    build_with_cmake("find_package(gpugauge 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={shelf.prefix()}")


@pytest.mark.usefixtures("without_pkg_config")
def test_through_fetch_content_unoptimised_and_with_none_of_the_commands_dependencies():
    build_with_cmake(f"""
        include(FetchContent)
        FetchContent_Declare(gpugauge SOURCE_DIR {SOURCE})
        FetchContent_MakeAvailable(gpugauge)
    """)


def test_through_pkg_config(shelf):
    (description,) = shelf.prefix().rglob("gpugauge.pc")
    env = {"PKG_CONFIG_PATH": description.parent}
    flags = output_of("pkg-config", "--cflags", "--libs", "gpugauge", env=env).split()
    folder = output_of("pkg-config", "--variable=libdir", "gpugauge", env=env).strip()

    output_of("cc", PROGRAM, *flags, f"-Wl,-rpath,{folder}", "-o", "program")

    check("./program")
