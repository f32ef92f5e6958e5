"""A parent project's floating-point options, no emulator, and old versions of libmicrohttpd."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Each line's result is wrong if the compiler takes one of fast math's liberties.
PROBE = r"""
#include <stdio.h>
#include "core/freestanding.h"
int main(void) {
    volatile double inputs[] = {1, 0x1p-60, 0, 1 + 0x1p-30, 5, 0x1p-1022};
    const double one = inputs[0], tiny = inputs[1], zero = inputs[2], near = inputs[3];
    const double nan = zero / zero;
    printf("%d", (one + tiny) - one == 0);
    printf("%d", nan != nan);
    printf("%d", one / (-zero + 0.0) > 0);
    printf("%d", near * near - (1 + 0x1p-29) == 0);
    printf("%d", inputs[4] / 3 == 0x1.aaaaaaaaaaaabp0);
    printf("%d", inputs[5] / 4 * 4 > 0);
    return 0;
}
"""


def run(*command: object, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in command],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


class Project(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.build = self.folder / "build"

    def succeed(self, *command: object, **environment: str) -> str:
        done = run(*command, **environment)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def configure(self, source: Path, *options: str) -> str:
        lean = ["-DWARPFOLD_CUDA=OFF", "-DWARPFOLD_MPI=OFF", "-DWARPFOLD_FORTRAN=OFF"]
        return self.succeed("cmake", "-S", source, "-B", self.build, *lean, *options)

    def compilations(self) -> dict[Path, list[str]]:
        """Each source's command, up to the name of its output."""
        entries = json.loads((self.build / "compile_commands.json").read_text())
        commands = {Path(each["file"]): shlex.split(each["command"]) for each in entries}
        return {source: words[: words.index("-o")] for source, words in commands.items()}


class FastMath(Project):
    def configure_parent(self, before: str, *options: str) -> None:
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.21)\nproject(parent C CXX)\n"
            f'{before}\nadd_subdirectory("{ROOT}" warpfold)\n'
        )
        self.configure(self.folder, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)

    def test_a_parents_options_are_undone(self) -> None:
        self.configure_parent(
            "add_compile_options(-ffp-contract=off -ffast-math -ffp-contract=fast -march=native)",
            "-DCMAKE_C_FLAGS=-fassociative-math -ffinite-math-only -fno-signed-zeros",
            "-DCMAKE_C_FLAGS_RELEASE=-Ofast",
            "-DCMAKE_CXX_FLAGS=-ffast-math",
        )
        commands = self.compilations()
        for source, words in commands.items():
            if source.suffix != ".S":
                self.assertIn("-fno-fast-math", words[words.index("-ffast-math") :], source)
        kernels = ("kernels_f64_portable.c", "sum_f64.cpp")
        for name in kernels:
            (words,) = (words for source, words in commands.items() if source.name == name)
            probe = (self.folder / "probe").with_suffix(Path(name).suffix)
            probe.write_text(PROBE)
            self.succeed(*words, "-c", probe, "-o", self.folder / "probe.o")
            self.succeed(words[0], self.folder / "probe.o", "-o", self.folder / "probe")
            self.assertEqual(self.succeed(self.folder / "probe"), "111111", name)

    def test_what_comes_after_ours_fails_the_compile(self) -> None:
        self.configure_parent("")
        source = ROOT / "src/cpu/kernels/table.c"
        words = self.compilations()[source]
        options = ["-ffast-math", "-ffinite-math-only"]
        if "clang" not in self.succeed(words[0], "--version"):
            options += ["-freciprocal-math", "-fno-signed-zeros", "-ffp-contract=fast"]
        for option in options:
            done = run(*words, option, "-fsyntax-only", source)
            self.assertNotEqual(done.returncode, 0, option)
            self.assertIn("needs IEEE 754", done.stdout)

    def test_nvcc_gets_our_options_last(self) -> None:
        nvcc = self.folder / "nvcc"
        nvcc.write_text('#!/bin/sh\necho "release 12.1, nvcc has $NVCC_APPEND_FLAGS."\n')
        nvcc.chmod(0o700)
        self.configure_parent("", "-DWARPFOLD_CUDA=ON", f"-DWARPFOLD_NVCC={nvcc}")
        target = ["--build", self.build, "--target", "fatbin_sum_f64"]
        self.assertIn(
            "nvcc has --use_fast_math --fmad=false --ftz=false --prec-div=true --prec-sqrt=true.",
            run("cmake", *target, NVCC_APPEND_FLAGS="--use_fast_math").stdout,
        )


class NoEmulator(Project):
    def test_it_needs_no_cpp_and_builds_none_of_the_emulator(self) -> None:
        log = self.configure(ROOT, "-DWARPFOLD_EMULATOR=OFF", "-DCMAKE_CXX_COMPILER=/absent")
        self.assertIn("will run on the CPU, but", " ".join(log.split()))
        commands = self.compilations()
        self.assertEqual({source.suffix for source in commands}, {".c", ".S"})
        self.assertFalse([path for path in commands if ROOT / "src/emulator" in path.parents])
        image = next(path for path in commands if path.parent.name == "images")
        for source in (image, ROOT / "src/runtime/device.c", ROOT / "apps/cli/commands/run.c"):
            self.succeed(*commands[source], "-c", source, "-o", self.folder / "part.o")
            needed = self.succeed("nm", "--undefined-only", self.folder / "part.o")
            self.assertNotIn("emulat", needed, source)


class OldHttpLibrary(Project):
    def configure_with(self, header: str) -> str:
        (self.folder / "microhttpd.h").write_text(header)
        library = [f"-DMICROHTTPD_INCLUDE_DIR={self.folder}", "-DMICROHTTPD_LIBRARY=microhttpd"]
        return self.configure(ROOT, *library)

    def server_sources(self) -> dict[Path, list[str]]:
        folder = ROOT / "apps/web"
        return {path: words for path, words in self.compilations().items() if path.parent == folder}

    def test_before_0_9_74_the_server_compiles(self) -> None:
        found = run(os.environ.get("CC", "cc"), "-E", "-include", "microhttpd.h", "-xc", os.devnull)
        if found.returncode:
            self.skipTest("no libmicrohttpd")
        self.configure_with(
            "#include_next <microhttpd.h>\nenum MHD_Result;\n"
            "#undef MHD_HTTP_CONTENT_TOO_LARGE\n#undef MHD_HTTP_UNPROCESSABLE_CONTENT\n"
        )
        self.assertTrue(self.server_sources())
        for source, words in self.server_sources().items():
            self.succeed(*words, "-fsyntax-only", source)

    def test_before_0_9_71_it_is_left_out(self) -> None:
        self.assertIn("older than 0.9.71", self.configure_with("#define MHD_VERSION 0x00096600\n"))
        self.assertFalse(self.server_sources())
