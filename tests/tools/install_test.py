"""Each way to use loopswap from another project, outside the checkout and from a moved prefix."""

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

    def configure_cmake(
        self, language: str, source: str, kernel: str, status: int = 0, **variables: str
    ) -> str:
        options = {"LANGUAGE": language, "SOURCE": SAMPLES / source, "KERNEL": kernel}
        options |= {"CMAKE_PREFIX_PATH": self.prefix, "CMAKE_BUILD_TYPE": "Release"}
        defines = [f"-D{name}={value}" for name, value in options.items()]
        return self.call("cmake", CONSUMER / "cmake", *defines, status=status, **variables).stderr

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
        query = ["pkg-config", "--cflags", "--libs", "loopswap-plugin"]
        flags = shlex.split(self.call(*query, PKG_CONFIG_PATH=self.packages).stdout)
        self.call("clang-22", "-O2", "-Wl,--as-needed", CONSUMER / "meson/marked.c", *flags)
        self.assert_tuned_from_prefix("./a.out")

    def test_meson(self) -> None:
        self.call(
            "meson", "setup", "b", CONSUMER / "meson", CC="clang-22", PKG_CONFIG_PATH=self.packages
        )
        self.call("ninja", "-C", "b")
        self.assert_tuned_from_prefix("b/consumer")

    def test_cmake_with_a_project_configured_for_gcc(self) -> None:
        self.configure_cmake("CXX", "deconvolve.cpp", "Image::blur", CXX="g++")
        self.call("cmake", "--build", ".")
        self.assert_tuned_from_prefix("./consumer", "48", "2")

    def test_cmake_with_fortran(self) -> None:
        self.configure_cmake("Fortran", "drum.f90", "advance", FC="flang-22")
        self.call("cmake", "--build", ".")
        self.assert_tuned_from_prefix("./consumer", "40", "4")

    def test_cmake_reports_a_misspelt_kernel(self) -> None:
        self.configure_cmake("C", "markov_chain.c", "multipy")
        self.assertIn("multiply", self.call("cmake", "--build", ".", status=2).stderr)


class DebianPackage(Case):
    def test_declares_its_dependencies_and_works(self) -> None:
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("needs dpkg-dev")
        package = self.call(ROOT / "tools/packaging/make_deb.sh", BUILD, ".").stdout.strip()
        depends = self.call("dpkg-deb", "--field", package, "Depends").stdout
        for needed in ("clang-22", "libllvm22", "libtbb12"):
            self.assertIn(needed, depends)
        self.call("dpkg-deb", "--extract", package, "root")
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
