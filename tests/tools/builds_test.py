"""Builds that were written for gcc and gfortran, given nothing but the name of a wrapper."""

import gzip
import os
import shutil
from pathlib import Path

from tool_case import ROOT, Case, main

WRAPPERS = Path(os.environ["BUILD_DIR"]) / "tools/wrapper"
CC, FC = str(WRAPPERS / "loopswap-cc"), str(WRAPPERS / "loopswap-fortran")
CONSUMER = ROOT / "tests/tools/consumer"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]


class BuildCase(Case):
    def write(self, name: str, *lines: str) -> str:
        (self.folder / name).write_text("".join(line + "\n" for line in lines))
        return name


class Mpi(BuildCase):
    def mpifort(self, *arguments: str | Path) -> str:
        return self.call("mpifort", *arguments, OMPI_FC=FC).stdout

    def assert_right_on_two_ranks(self) -> None:
        printed = self.call(*MPIRUN, "-n", "2", "./a.out").stdout
        total = sum(4 * (40 + j + rank) for j in range(1, 41) for rank in (0, 1))
        self.assertEqual(printed, f"{total} hello second 42 8 T T T T\n")

    def test_the_header_after_preprocessing(self) -> None:
        """CMake's generator for Ninja compiles in these two steps."""
        self.write("expanded.f90", self.mpifort("-E", "-P", CONSUMER / "uses_mpi.F90"))
        self.mpifort("expanded.f90")
        self.assert_right_on_two_ranks()

    def test_the_module(self) -> None:
        self.mpifort("--kernel=add_transposed", "-O2", "-DMPI_MODULE", CONSUMER / "uses_mpi.F90")
        self.assert_right_on_two_ranks()
        self.assert_variants_run(*MPIRUN, "-n", "1", "./a.out")

    def test_mpi_f08_through_a_module_that_was_compiled_earlier(self) -> None:
        source = (CONSUMER / "uses_mpi.F90").read_text()
        module, program = source.split("end module\n")
        self.write("binding.F90", module, "end module")
        self.write("program.F90", "#define HANDLE(kind) type(kind)", program)
        for file in ("binding.F90", "program.F90"):
            self.mpifort("-g", "-DMPI_2008", "-c", file)
        self.mpifort("binding.o", "program.o")
        self.assert_right_on_two_ranks()

    def test_pnetcdf_beside_mpi(self) -> None:
        self.write(
            "writer.f90",
            "use mpi; use pnetcdf",
            "call mpi_init(i)",
            "i = nf90mpi_create(MPI_COMM_WORLD, 'made.nc', nf90_clobber, MPI_INFO_NULL, id)",
            "i = i + nfmpi_def_dim(id, 'depth', 3_MPI_OFFSET_KIND, k) + nf90mpi_close(id)",
            "print '(i0, 1x, a)', i, trim(nf90mpi_strerror(nf90_ebadid))",
            "call mpi_finalize(i); end",
        )
        (module,) = Path("/usr/lib").glob("*/fortran/gfortran-mod-*/pnetcdf.mod")
        self.mpifort("writer.f90", "-I", module.parent, "-lpnetcdf")
        printed = self.call(*MPIRUN, "-n", "1", "./a.out").stdout
        self.assertEqual(printed, "0 NetCDF: Not a valid ID\n")
        self.assertIn(b"\5depth", (self.folder / "made.nc").read_bytes())


class GfortranModules(BuildCase):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "lib").mkdir()
        source = CONSUMER / "gfortran_library.f90"
        self.call("gfortran", "-shared", "-fPIC", "-Jlib", source, "-o", "library.so")

    def refusal(self, *statements: str) -> str:
        source = self.write("user.f90", *statements, "end")
        return self.call(FC, "-Ilib", "-c", source, status=1).stderr

    def test_a_program_sees_what_it_sees_under_gfortran(self) -> None:
        self.write(
            "user.f90",
            "use mpi_ext; type(handle) :: h; character(3) :: one, two",
            "h = 5; one = measured('four'); two = measured('to', other='seven')",
            "print '(2(l1, 1x), 2(i0, 1x), f3.1)', first < h, h < h, h .plus. 2, calls, &",
            "  total(1., 2.)",
            "print '(3(a, 1x), z0, 1x, z0)', one, two, motto, transfer(third, 0_8), &",
            "  transfer(least, 0)",
            "end",
        )
        for compiler in (["gfortran"], [FC], [FC, "-O2", "-flto"]):
            self.call(*compiler, "-I", "lib", "user.f90", "./library.so")
            self.assertEqual(
                self.call("./a.out").stdout,
                "T F 7 2 3.0\nf4- t25 it's BFD5555555555555 800000\n",
                compiler,
            )

    def test_what_would_be_passed_wrongly_is_refused(self) -> None:
        for name, statement in (("clear", "call clear(a)"), ("total", "x = total(a)")):
            errors = self.refusal("use mpi_ext; real a(3)", statement)
            self.assertIn(f"cannot use '{name}' where that needs an array descriptor", errors)

    def test_another_module_gets_the_cause_and_the_remedy(self) -> None:
        self.call("gfortran", "-Jlib", "-c", self.write("mesh.f90", "module mesh; end module"))
        self.assertRegex(
            self.refusal("use mesh"),
            r"\Aloopswap: error: the module 'mesh' \(lib/mesh.mod\) was compiled by gfortran.*"
            r"Compile its source with loopswap-fortran.*\n\Z",
        )
        self.assertIn("'absent.mod' was not found", self.refusal("use absent"))

    def test_a_damaged_or_newer_module_is_named(self) -> None:
        module = self.folder / "lib/mpi_ext.mod"
        text = gzip.decompress(module.read_bytes())
        for changed, cause in (
            (text[: len(text) // 2], "it is damaged"),
            (text.replace(b"'15'", b"'99'", 1), "its format is not that of gfortran 8 to 14"),
        ):
            module.write_bytes(gzip.compress(changed))
            self.assertIn(f"It cannot be translated, as {cause}.", self.refusal("use mpi_ext"))


class Options(BuildCase):
    def test_gfortrans_are_translated_or_dropped_with_one_warning(self) -> None:
        long_line = "i = " + " + ".join(["1"] * 100)
        self.write("old.f90", long_line, "print '(i0)', i", "end")
        silent = ["-ffree-line-length-none", "-fallow-argument-mismatch", "-std=legacy", "-Og"]
        silent += ["-Wno-unused", "-ggdb3", "-isystem", ".", "-pipe", "-s", "-flto=2"]
        silent += ["-fno-unsafe-math-optimizations", "-fno-finite-math-only", "-mcpu=native"]
        self.assertEqual(self.call(FC, *silent, "old.f90").stderr, "")
        self.assertEqual(self.call("./a.out").stdout, "100\n")

        lost = ["-fbacktrace", "-fcheck=all", "-ffpe-trap=zero,invalid", "-Wall", "--param"]
        self.write("flags", *lost, "a=1", "-fbacktrace")
        self.assertEqual(
            self.call(FC, "@flags", "-c", "old.f90").stderr,
            f"loopswap: warning: ignoring options that flang does not have: {' '.join(lost)}\n",
        )
        self.assertEqual(self.call(FC, "@flags", "-w", "-c", "old.f90").stderr, "")

    def test_those_that_change_results_are_refused(self) -> None:
        self.write("empty.f90", "end")
        for option in ("-finit-local-zero", "-finit-real=zero", "-finit-integer=0", "-ff2c"):
            self.assertIn(option, self.call(FC, option, "-c", "empty.f90", status=1).stderr)

    def test_translated_options_reach_the_code(self) -> None:
        self.write("sum.f90", "subroutine s(a, b); real a(64), b(64); a = a + b; end")

        def code(*options: str) -> str:
            return self.call(FC, "--kernel=none", "-S", "-o-", "sum.f90", *options).stdout

        self.assertIn("%ymm", code("-O2", "-mavx2"))
        self.assertNotIn("%ymm", code("-O2", "-march=haswell", "-mno-avx"))
        careful = ["-fno-unsafe-math-optimizations", "-fno-finite-math-only"]
        self.assertRegex(code("-emit-llvm", "-ffast-math", *careful), r"fadd (contract )?float")
        self.assertIn("!tbaa", code("-emit-llvm", "-O2"))
        self.assertNotIn("!tbaa", code("-emit-llvm", "-O2", "-fno-strict-aliasing"))

    def test_gccs_pass_under_werror(self) -> None:
        options = ["-Werror", "-Wno-maybe-uninitialized", "-ftree-loop-vectorize", "-fipa-pta"]
        built = self.call(CC, *options, "-Wlogical-op", "-c", self.write("x.c", "int x;"))
        self.assertEqual(
            built.stderr,
            "loopswap: warning: ignoring options that clang does not have: "
            "-fipa-pta -Wlogical-op\n",
        )


class BuildSystems(BuildCase):
    def setUp(self) -> None:
        super().setUp()
        shutil.copy(CONSUMER / "meson/marked.c", self.folder)

    def test_autoconf_with_a_kernel_in_cflags(self) -> None:
        self.write(
            "configure.ac",
            "AC_INIT([p], [1])",
            "AC_PROG_CC",
            "AC_CHECK_FUNC([malloc], [], [AC_MSG_ERROR([cannot link])])",
            "AC_CONFIG_FILES([Makefile])",
            "AC_OUTPUT",
        )
        self.write("Makefile.in", "CC = @CC@", "CFLAGS = @CFLAGS@", "marked: marked.o")
        self.call("autoconf")
        self.call("./configure", f"CC={CC}", "CFLAGS=--kernel addTransposed -O2")
        self.call("make")
        self.assert_variants_run("./marked")

    def test_cmake_with_link_time_optimization(self) -> None:
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.16)",
            "project(p C)",
            "include(CheckIPOSupported)",
            "check_ipo_supported()",
            "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)",
            "add_library(whole STATIC marked.c)",
            "add_executable(program empty.c)",
            "target_link_libraries(program whole)",
        )
        self.write("empty.c", "int unused;")
        self.call("cmake", "-B", "b", CC=CC, CFLAGS="--kernel addTransposed -O2")
        self.call("cmake", "--build", "b")
        self.assertIn(b"BC\xc0\xde", (self.folder / "b/libwhole.a").read_bytes())
        self.assert_variants_run("b/program")


if __name__ == "__main__":
    main()
