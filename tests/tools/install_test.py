"""Each way to use loopswap from another project, outside the checkout and from a moved prefix."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tool_case import ROOT, Case, main

BUILD = Path(os.environ["BUILD_DIR"])
CONSUMER = ROOT / "tests/tools/consumer"
SAMPLES = ROOT / "samples"


class MovedPrefix(Case):
    def setUp(self) -> None:
        super().setUp()
        self.call(
            "meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", self.folder / "staged"
        )
        (command,) = self.folder.glob("staged/**/bin/loopswap")
        self.prefix = command.parents[1].rename(self.folder / "moved")
        (package,) = self.prefix.glob("**/loopswap.pc")
        self.packages = str(package.parent)

    def assert_tuned_from_prefix(self, program: str, *arguments: str) -> None:
        loaded = [
            line for line in self.call("ldd", program).stdout.splitlines() if "loopswap" in line
        ]
        self.assertIn(str(self.prefix), "".join(loaded))
        self.assert_variants_run(program, *arguments)

    def pkg_config(self, package: str) -> list[str]:
        query = ["pkg-config", "--cflags", "--libs", package]
        return shlex.split(self.call(*query, PKG_CONFIG_PATH=self.packages).stdout)

    def configure_cmake(
        self, language: str, source: Path, kernel: str, library: str = "", **variables: str
    ) -> None:
        options = {"LANGUAGE": language, "SOURCE": source, "KERNEL": kernel, "LIBRARY": library}
        options |= {"CMAKE_PREFIX_PATH": self.prefix, "CMAKE_BUILD_TYPE": "Release"}
        defines = [f"-D{name}={value}" for name, value in options.items()]
        self.call("cmake", CONSUMER / "cmake", *defines, status=0, **variables)

    def assert_ends_on_a_variant(self, program: str) -> None:
        """These programs check their own results, and print the schedule that they end on."""
        ended = self.call(program)
        self.assertRegex(ended.stdout, r"\Aright result under \w+\(.*\)\n\Z")
        self.assertEqual(ended.stderr, "")

    def assert_ranks_run_variants(self, *program: str) -> None:
        launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
        self.assert_variants_run(*launch, "-n", "1", *program)

    def test_the_command(self) -> None:
        source = SAMPLES / "markov_chain.c"
        self.call(self.prefix / "bin/loopswap", "cc", "--kernel", "multiply", "-O2", source)
        self.assert_tuned_from_prefix("./a.out", "40", "4")
        self.assertIn("LOOPSWAP 1", (self.prefix / "share/man/man1/loopswap.1").read_text())
        self.assertIn(
            "complete",
            (self.prefix / "share/bash-completion/completions/loopswap.bash").read_text(),
        )

    def test_pkg_config(self) -> None:
        flags = self.pkg_config("loopswap-plugin")
        self.call("clang-22", "-O2", "-Wl,--as-needed", CONSUMER / "meson/marked.c", *flags)
        self.assert_tuned_from_prefix("./a.out")

    def test_meson(self) -> None:
        self.call(
            "meson", "setup", "b", CONSUMER / "meson", CC="clang-22", PKG_CONFIG_PATH=self.packages
        )
        self.call("ninja", "-C", "b")
        self.assert_tuned_from_prefix("b/consumer")

    def test_gcc_with_a_kernel_as_source(self) -> None:
        strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]
        self.call("gcc", *strict, CONSUMER / "from_source.c", *self.pkg_config("loopswap"))
        self.assert_ends_on_a_variant("./a.out")

    def test_markers_vanish_under_gcc(self) -> None:
        source, headers = CONSUMER / "meson/marked.c", f"-I{self.prefix}/include"
        (self.folder / "marked.c").write_text(source.read_text().replace("LOOPSWAP_KERNEL", ""))
        marked, unmarked = (
            self.call("gcc", "-Wall", "-Werror", "-O2", "-S", "-o-", headers, file).stdout
            for file in (str(source), "marked.c")
        )
        self.assertEqual(marked, unmarked)

    def test_cmake_with_a_project_configured_for_gcc(self) -> None:
        self.configure_cmake("CXX", CONSUMER / "cmake/solver.cpp", "Grid::*", CXX="g++")
        self.call("cmake", "--build", ".")
        self.assert_ends_on_a_variant("./consumer")

    def test_cmake_with_fortran(self) -> None:
        source = CONSUMER / "cmake/solver.f90"
        self.configure_cmake("Fortran", source, "accumulate", "loopswap::fortran", FC="flang-22")
        self.call("cmake", "--build", ".")
        self.assert_ends_on_a_variant("./consumer")

    def test_gfortran_with_a_kernel_as_source(self) -> None:
        strict = ["-std=f2008", "-Wall", "-Wextra", "-Werror", "-fcheck=bounds"]
        sources = [self.prefix / "include/loopswap/loopswap.f90", CONSUMER / "from_source.f90"]
        self.call("gfortran", *strict, *sources, *self.pkg_config("loopswap"))
        self.assert_variants_run("./a.out")

    def test_cmake_with_a_compiler_of_several_words(self) -> None:
        (self.folder / "main.c").write_text(
            f'#include "{CONSUMER}/meson/marked.c"\n_Static_assert(KEPT, "the flag is kept");\n'
        )
        self.configure_cmake("C", self.folder / "main.c", "addTransposed", CC="nice gcc -DKEPT")
        self.call("cmake", "--build", ".")
        self.assert_tuned_from_prefix("./consumer")

    def test_cmake_reports_a_misspelt_kernel(self) -> None:
        self.configure_cmake("C", SAMPLES / "markov_chain.c", "multipy")
        self.assertIn("multiply", self.call("cmake", "--build", ".", status=2).stderr)

    def test_cmake_with_mpicc(self) -> None:
        source = SAMPLES / "mpi/halo_exchange.c"
        self.configure_cmake("C", source, "diffuse", "loopswap::mpi", CC="mpicc")
        self.call("cmake", "--build", ".")
        self.assert_ranks_run_variants("./consumer", "4")

    def test_beneath_mpicc(self) -> None:
        arguments = ["--kernel", "diffuse", "-O2", str(SAMPLES / "mpi/halo_exchange.c")]
        libraries = [*self.pkg_config("loopswap"), "-lloopswap-mpi"]
        self.call("mpicc", *arguments, *libraries, OMPI_CC=f"{self.prefix}/bin/loopswap-cc")
        self.assert_ranks_run_variants("./a.out", "4")

    def test_beneath_mpifort(self) -> None:
        sources = [self.prefix / "include/loopswap/loopswap.f90", CONSUMER / "ranks.f90"]
        arguments = ["--kernel", "accumulate", "-O2", *self.pkg_config("loopswap")]
        compiler = f"{self.prefix}/bin/loopswap-fortran"
        self.call("mpifort", *sources, *arguments, "-lloopswap-mpi", OMPI_FC=compiler)
        self.assert_ranks_run_variants("./a.out")


class DebianPackage(Case):
    def test_declares_its_dependencies_and_works(self) -> None:
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("needs dpkg-dev")
        package = self.call(ROOT / "tools/packaging/make_deb.sh", BUILD, ".").stdout.strip()
        depends = self.call("dpkg-deb", "--field", package, "Depends").stdout
        for needed in ("clang-22", "libc6", "libtbb12"):
            self.assertIn(needed, depends)
        self.call("dpkg-deb", "--extract", package, "root")
        installed = json.loads(self.call("meson", "introspect", "--installed", BUILD).stdout)
        packed = {file.name.removesuffix(".gz") for file in (self.folder / "root").rglob("*")}
        self.assertEqual({Path(file).name for file in installed.values()} - packed, set())
        notices = self.folder / "root/usr/share/doc/loopswap/notices"
        self.assertIn("LLVM", (notices / "llvm-22-dev").read_text())
        self.assertIn("INRIA", (notices / "libisl-dev").read_text())
        self.assertIn("version 22", self.call("root/usr/bin/loopswap-llvm-ar", "--version").stdout)
        if os.environ.get("LOOPSWAP_TEST_LINTIAN"):
            self.call("lintian", "--fail-on", "error", package)
        self.call("root/usr/bin/loopswap", "cc", "-O2", CONSUMER / "meson/marked.c")
        self.assert_variants_run("./a.out")


class Subproject(Case):
    def test_configures_and_builds_the_plugin_first(self) -> None:
        """Building it all again would take minutes, so that is only done on request."""
        project = self.folder / "project"
        shutil.copytree(CONSUMER / "meson", project)
        (project / "subprojects").mkdir()
        if subprocess.run(["git", "-C", ROOT, "rev-parse"], capture_output=True).returncode != 0:
            self.skipTest("needs a git checkout")
        (project / "subprojects/loopswap.wrap").write_text(
            f"[wrap-git]\nurl = {ROOT.as_uri()}\nrevision = head\n"
            "[provide]\ndependency_names = loopswap, loopswap-plugin\n"
        )
        self.call(
            "meson",
            "setup",
            "b",
            project,
            "--force-fallback-for=loopswap",
            CC="clang-22",
            CXX="clang++-22",
        )
        steps = self.call("ninja", "-C", "b", "-t", "commands", "consumer.p/marked.c.o").stdout
        self.assertRegex(steps, r"-o \S+/loopswap-plugin.so")
        self.assertRegex(steps.splitlines()[-1], r"--config=\S+/uninstalled.cfg")
        if os.environ.get("LOOPSWAP_TEST_SUBPROJECT"):
            self.call("ninja", "-C", "b", "-j", str(os.cpu_count()), "consumer")
            self.assert_variants_run("b/consumer")


if __name__ == "__main__":
    main()
