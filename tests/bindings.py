"""What the tests of the C library and of the toolbox share. They use a finished build and never start one."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILT = Path(os.environ.get("ONLEARN_BUILT", ROOT / "target" / "release")).resolve()
DATA = ROOT / "data"
C_EXAMPLE = ROOT / "crates" / "onlearn-c" / "examples" / "classify.c"


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def run(*command, status=0, **options):
    """The standard output of a command that must end with `status`."""
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def onlearn(*arguments):
    """What the command prints with --json."""
    return json.loads(run(BUILT / "onlearn", *arguments, "--json"))


def code_blocks(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language} block"
    return blocks


def pkg_config(prefix, *flags):
    return run("pkg-config", *flags, "onlearn", env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).split()


def compiled(source, prefix, program, language="c", link="shared"):
    compiler = {"c": ["cc", "-std=c99"], "c++": ["c++", "-std=c++11"]}[language]
    require(compiler[0], "pkg-config")
    if link == "shared":
        flags = [*pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{prefix}/lib", "-lm", "-pthread"]
    else:
        flags = pkg_config(prefix, "--cflags", "--libs", "--static")
        flags[flags.index("-lonlearn")] = prefix / "lib" / "libonlearn.a"
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run(*compiler, *strict, "-x", language, source, "-x", "none", *flags, "-o", program)
    return program


def octave_command(toolbox, code):
    start = f"""
        warning('off', 'Octave:shadowed-function'); set(0, 'DefaultFigureVisible', 'off');
        addpath('{toolbox}', '{ROOT / "tests" / "octave"}');
    """
    return ["octave-cli", "--quiet", "--norc", "--no-history", "--eval", start + code]
