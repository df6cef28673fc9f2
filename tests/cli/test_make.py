import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

from scripts.check_platform import Machine, refusal, this_machine


@pytest.mark.parametrize(
    "seeds",
    [
        "seed=range(2)",
        *(
            pytest.param(seeds, marks=pytest.mark.system)
            for seeds in ("'seed=range(2)'", '"seed=choice(0, 1)"', "seed=0,1 ppo.hidden=[8]")
        ),
    ],
)
def test_make_passes_overrides_on_as_they_are_typed(tmp_path, seeds):
    arguments = (
        f"ARGS=algorithm=ppo stage=balance {seeds} output={tmp_path} --dry-run --no-estimate"
    )
    installed = ["--old-file=.venv/.installed", f"BIN={Path(sys.executable).parent}"]
    made = subprocess.run(
        ["make", "sweep", *installed, arguments],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert "2 trials" in made.stdout, made.stderr


LINUX = Machine((3, 11), "CPython", "Linux", "x86_64", "2.28")
MAC = LINUX._replace(python=(3, 14), system="Darwin", processor="arm64", release="14")


@pytest.mark.parametrize(
    "machine", [this_machine(), LINUX, LINUX._replace(processor="aarch64", release="2.100"), MAC]
)
def test_machines_with_wheels_are_accepted(machine):
    assert refusal(machine) == ""


@pytest.mark.parametrize(
    ("machine", "named"),
    [
        (LINUX._replace(python=(3, 10)), "CPython 3.10"),
        (LINUX._replace(python=(3, 15)), "CPython 3.15"),
        (LINUX._replace(build="PyPy"), "PyPy 3.11"),
        (LINUX._replace(release="2.17"), "Linux with glibc 2.17"),
        (LINUX._replace(release=""), "Linux on x86_64"),
        (LINUX._replace(processor="ppc64le"), "Linux with glibc 2.28 on ppc64le"),
        (MAC._replace(processor="x86_64"), "macOS 14 on x86_64"),
        (MAC._replace(release="13.6.1"), "macOS 13.6.1"),
    ],
)
def test_machines_without_wheels_are_refused_by_name(machine, named):
    assert f"this is {named}" in refusal(machine)


PYTHON = f"""#!/bin/sh
echo "$*" >> calls
case "$*" in
    scripts/*) exec {sys.executable} -c "
import runpy, sys
sys.version_info = (3, $MINOR)
runpy.run_path('$1', run_name='__main__')" ;;
    *"-m venv"*) mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
esac
case "$*" in *"$FAILING"*) exit 1 ;; esac
"""


@pytest.fixture
def make(tmp_path, monkeypatch):
    """`make setup` with a Python of any version, whose venv and pip only succeed or fail."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "scripts", "scripts")
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, name)
    Path("python").write_text(PYTHON)
    Path("python").chmod(0o755)

    def call(*arguments, minor=11, failing="nothing"):
        variables = ["PYTHON=./python", f"MINOR={minor}", f"FAILING={failing}"]
        command = ["make", "setup", *variables, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return call


def test_a_python_without_wheels_is_refused_before_anything_is_made(make):
    made = make(minor=15)
    assert made.returncode
    assert "this is CPython 3.15" in made.stderr
    assert Path("calls").read_text() == "scripts/check_platform.py\n"


@pytest.mark.parametrize("failing", ["-m venv", " torch", "--editable"])
def test_a_failed_first_installation_leaves_no_venv(make, failing):
    assert make("TORCH=cpu", failing=failing).returncode
    assert failing in Path("calls").read_text().splitlines()[-1]
    assert not Path(".venv").exists()


def test_a_failed_update_keeps_the_venv_that_worked(make):
    assert not make().returncode
    assert "--index-url" not in Path("calls").read_text()
    assert make("--what-if=constraints.txt", failing="--editable").returncode
    assert Path(".venv/bin/python").exists()


def test_the_cpu_build_of_torch_is_installed_first_and_alone(make):
    assert not make("TORCH=cpu").returncode
    *_, torch, rest = Path("calls").read_text().splitlines()
    assert torch.endswith("--no-deps --index-url https://download.pytorch.org/whl/cpu torch")
    assert rest.endswith("constraints.txt --editable .[dev]")
