"""A failing program as files that stay a test when the generator changes."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from .program import Program
from .source import c_source, fortran_source
from .trial import Bench, Outcome, Setting


def save(program: Program, setting: Setting, fault: str, directory: Path) -> Path:
    path = directory / f"{program.name}.c"
    heading = f"// {fault.splitlines()[0]}\n// {json.dumps(asdict(setting))}\n"
    path.write_text(heading + c_source([replace(program, name="k0")]))
    if program.fortran:
        path.with_suffix(".F90").write_text(fortran_source([replace(program, name="k0")]))
    return path


def replay(bench: Bench, path: Path) -> Outcome:
    """Runs it as it failed, and in stress mode with nothing pinned."""
    setting = Setting(**json.loads(path.read_text().splitlines()[1].removeprefix("//")))
    fortran = path.resolve().with_suffix(".F90")
    bench.build_files(path.resolve(), fortran if fortran.exists() else None, setting.flags)
    outcome = bench.run(["k0"], setting)["k0"]
    unpinned = replace(setting, mode="stress", schedule="")
    return outcome if outcome.fault or setting == unpinned else bench.run(["k0"], unpinned)["k0"]
