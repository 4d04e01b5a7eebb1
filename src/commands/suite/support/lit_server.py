"""Runs lit's tests one at a time, on request.

lit starts as usual and calls `configure` from the site configuration. Then `serve` takes the place of its scheduler:
it prints the tests' names, and answers each connection with a worker's process id and then the test's result. It ends
when its stdin does.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import re
import select
import shlex
import shutil
import signal
import socket
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.resolve()
SOURCE = ROOT / "src"
BUILD = ROOT / "build"
SYSROOT = ROOT / "sysroot"
SETTINGS = json.loads((ROOT / "settings.json").read_text())
FOLDERS = {
    "builtins": "compiler-rt/test/builtins/Unit",
    "cxx": "libcxx/test",
    "cxxabi": "libcxxabi/test",
    "unwind": "libunwind/test",
}
EXPECTED_TO_PASS = [
    # Upstream expects this to fail with musl, though on some architectures libunwind knows a signal's frame by itself.
    "unwind_leaffunction.pass.cpp",
    # Upstream expects these to fail with picolibc: it has a smaller board, an older release, and none of our fixes.
    "test_demangle.pass.cpp",
    "std/depr/depr.c.headers/uchar_h.compile.pass.cpp",
    "std/input.output/iostream.objects/narrow.stream.objects/cerr.sh.cpp",
    "std/input.output/iostream.objects/narrow.stream.objects/clog.sh.cpp",
    "std/strings/c.strings/cuchar.compile.pass.cpp",
]
HARDENING_MODES = {"4": "fast", "8": "debug", "16": "extensive"}
HAS_FRENCH_NUMBERS = """
#include <locale.h>
int main(int, char**) { return !setlocale(LC_ALL, "fr_FR.UTF-8") || *localeconv()->decimal_point != ','; }
"""
# Only the list of names may reach the real stdout.
LISTING = os.fdopen(os.dup(1), "w")


def configure(config: Any, lit_config: Any) -> None:
    config.test_exec_root = str(BUILD)
    config.available_features.update(SETTINGS["features"])
    if SETTINGS["suite"] == "builtins":
        configure_builtins(config, lit_config)
    else:
        configure_cxx(config, lit_config)
    config.test_source_root = str((SOURCE / FOLDERS[SETTINGS["suite"]]).resolve())


def configure_builtins(config: Any, lit_config: Any) -> None:
    """Sets what compiler-rt's CMake would, and loads the suite's own configuration."""
    system = "Linux" if "linux" in SETTINGS["triple"] else "Generic"
    vars(config).update(
        builtins_build_crt=False,
        builtins_is_msvc=False,
        builtins_lit_source_dir=str(SOURCE / FOLDERS["builtins"]),
        builtins_lit_source_features=";".join(set(SETTINGS["features"])),
        clang=SETTINGS["compiler"],
        compiler_rt_libdir=SETTINGS["library_folder"],
        compiler_rt_src_root=str(SOURCE / "compiler-rt"),
        cxx_mode_flags=["--driver-mode=g++"],
        debug_info_flags=[],
        emulator=True,
        host_os=system,
        is_msvc=False,
        name_suffix="",
        target_cflags=SETTINGS["link_flags"],
        target_os=system,
        target_suffix="",
        target_triple=SETTINGS["triple"],
        test_format=importlib.import_module("lit.formats").ShTest(),
    )
    config.available_features.add("target=" + SETTINGS["triple"])
    config.substitutions += [("%run ", f"{ROOT}/run . "), ("%expect_crash ", "! ")]
    lit_config.load_config(config, str(SOURCE / FOLDERS["builtins"] / "lit.cfg.py"))


def configure_cxx(config: Any, lit_config: Any) -> None:
    """The three C++ runtimes share libc++'s test format, which finds out by itself what the library supports."""
    libcxx = (SOURCE / "libcxx").resolve()
    sys.path += [str(libcxx / "utils"), str(SOURCE / "libcxxabi/test")]
    test_format, params, features, libcxx_config, dsl = (
        importlib.import_module(f"libcxx.test.{name}") for name in ["format", "params", "features", "config", "dsl"]
    )
    config.name = SETTINGS["suite"]
    config.test_source_root = str(SOURCE / FOLDERS[SETTINGS["suite"]])
    config.test_format = test_format.CxxStandardLibraryTest()
    config.recursiveExpansionLimit = 10
    config.host_triple = SETTINGS["triple"]
    # None tests the libraries: the second runs the host's debugger, and the third compares two copies of a source file.
    config.excludes = ["benchmarks", "gdb", "itanium_demangle_matches_llvm.sh.test"]
    if SETTINGS["is_bare_metal"]:
        # The first need folders, the second makes 200,000 rounds of polling, and the third writes a file of 4 GiB.
        config.excludes += ["filesystems", "lost_wakeup.pass.cpp", "offset_range.pass.cpp"]
        # It throws thousands of times across 4 MB of code, which takes too long without an index of the unwind tables.
        config.excludes += ["catch_multi_level_pointer.pass.cpp"]
    elif os.geteuid() == 0:
        # It sets a limit on threads, which does not bind root.
        config.excludes += ["thread_create_failure.pass.cpp"]

    includes = SYSROOT / SETTINGS["include"]
    # Clang has an `unwind.h` too, which it would find first.
    unwinder = f"-I {SOURCE}/libunwind/include"
    own_flags = {
        "cxx": f"-I {libcxx}/test/support -Wno-atomic-alignment",
        "cxxabi": f"{unwinder} -I {libcxx}/test/support -I {libcxx}/src"
        " -D_LIBCPP_ENABLE_CXX17_REMOVED_UNEXPECTED_FUNCTIONS",
        "unwind": f"{unwinder} -funwind-tables -include alloca.h",
    }
    temp = "%{temp}" if "%{temp}" in Path(libcxx / "utils/libcxx/test/format.py").read_text() else "%T"
    substitutions = {
        "flags": "",
        "compile_flags": f"-nostdinc++ -I {includes}/c++/v1 {own_flags[SETTINGS['suite']]}",
        "link_flags": f"-stdlib=libc++ {SETTINGS['link_flags']}",
        "benchmark_flags": "",
        "exec": f"{ROOT}/run {temp}",
        "bin-dir": BUILD,
        "libcxx-dir": libcxx,
        "libcxx": libcxx,
        "include": includes,
        "include-dir": includes / "c++/v1",
        "target-include-dir": includes / "c++/v1",
        "install-prefix": includes.parent,
        "lib": includes.parent / "lib",
        "lib-dir": includes.parent / "lib",
        "module-dir": includes.parent / "share/libc++/v1",
        "test-tools-dir": BUILD,
        "python": shlex.quote(sys.executable),
        "objcopy": ROOT / "llvm/llvm-objcopy",
    }
    config.substitutions += [(f"%{{{name}}}", str(value)) for name, value in substitutions.items()]
    config.available_features.add("objcopy-available")
    lit_config.params.update(
        compiler=SETTINGS["compiler"],
        target_triple=SETTINGS["triple"],
        enable_exceptions=str(SETTINGS["exceptions"]),
        enable_rtti=str(SETTINGS["rtti"]),
        enable_experimental=str(SETTINGS["suite"] == "cxx"),
        enable_benchmarks="no",
        hardening_mode=hardening_mode(includes / "c++/v1/__config_site"),
        # They take too long under emulation, and more memory than a board has.
        long_tests="False",
        large_tests="False",
    )
    libcxx_config.configure(params.DEFAULT_PARAMETERS, features.DEFAULT_FEATURES, config, lit_config)
    # musl and newlib accept the name of any locale, and have the conventions of none.
    if "locale.fr_FR.UTF-8" in config.available_features and not dsl.programSucceeds(config, HAS_FRENCH_NUMBERS):
        config.available_features -= {name for name in config.available_features if name.startswith("locale.")}


def hardening_mode(config_site: Path) -> str:
    """The library's default, which upstream's CMake would pass on. Tests of assertions are skipped without one."""
    stated = re.search(r"#define _LIBCPP_HARDENING_MODE_DEFAULT (\d+)", config_site.read_text())
    return HARDENING_MODES.get(stated[1] if stated else "", "none")


def name_of(test: Any) -> str:
    """A generated test has the whole path of its file in the build folder."""
    return "/".join(test.path_in_suite).replace(f"{BUILD}/", "")


def serve(tests: list[Any], lit_config: Any, *_: Any) -> None:
    by_name = {name_of(test): test for test in tests}
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SETTINGS["socket"])
    listener.listen(1024)
    print(json.dumps(sorted(by_name)), file=LISTING, flush=True)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection = listener.accept()[0]
        if os.fork() == 0:
            try:
                answer(connection, by_name, lit_config)
            finally:
                os._exit(0)
        connection.close()
    os._exit(0)


def obey_permissions() -> None:
    """Tests of `<filesystem>` expect to be denied access, and root is not. This binds the programs started from here."""
    drop_from_bounding_set, dac_override, dac_read_search, fowner = 24, 1, 2, 3
    for capability in dac_override, dac_read_search, fowner:
        ctypes.CDLL(None).prctl(drop_from_bounding_set, ctypes.c_ulong(capability))


def answer(connection: socket.socket, tests: dict[str, Any], lit_config: Any) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    stream = connection.makefile("rw")
    request = json.loads(stream.readline())
    print(os.getpid(), file=stream, flush=True)
    test = tests[request["name"]]
    if "filesystems" in test.path_in_suite and os.geteuid() == 0:
        obey_permissions()
    test.setResult(importlib.import_module("lit.worker")._execute(test, lit_config))
    # Its files go to the caller, who removes them: those of a whole suite would take gigabytes.
    base = Path(importlib.import_module("lit.TestRunner").getTempPaths(test)[1])
    for file in base.parent.iterdir() if base.parent.is_dir() else []:
        if file.name.startswith((f"{base.name}.tmp", f"{base.name}.dir")):
            shutil.move(file, request["folder"])
    print(json.dumps({"code": test.result.code.name, "output": test.result.output}), file=stream, flush=True)


def main() -> None:
    os.dup2(2, 1)
    (BUILD / "lit.site.cfg.py").write_text("import __main__\n__main__.configure(config, lit_config)\n")
    sys.path.insert(0, str(SOURCE / "llvm/utils/lit"))
    sys.argv[1:] = ["--order=lexical", "--xfail-not=" + ";".join(EXPECTED_TO_PASS), str(BUILD)]
    lit_main: Any = importlib.import_module("lit.main")
    lit_main.run_tests = serve
    lit_main.main()


if __name__ == "__main__":
    main()
