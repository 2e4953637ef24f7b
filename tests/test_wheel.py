"""What an installer gets: the wheel must hold everything, and work far from the checkout."""

import os
import shutil
import site
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]


def source_files(folder):
    for path in (ROOT / folder).rglob("*"):
        name = path.relative_to(ROOT / folder)
        hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and not hidden and path.suffix != ".png":  # `ptc docs` shows no picture
            yield name


def test_the_wheel_is_whole_and_works_beside_a_users_own_modules(tmp_path):
    source, installed, home = tmp_path / "source", tmp_path / "site", tmp_path / "my analyses"
    for folder in FOLDERS.values():  # a copy, since a build leaves files beside its source
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), installed, "zip")

    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["ptclisp"]
    wanted = (
        Path(*package.split("."), name) for package in FOLDERS for name in source_files(FOLDERS[package])
    )
    assert [str(name) for name in wanted if not (installed / name).is_file()] == []

    home.mkdir()
    for name in ("analysis.py", "kernel.py"):
        (home / name).write_text("raise SystemExit('the wrong module was imported')")
    # With -S, Python reads no .pth file, and so cannot find an editable install of the checkout.
    path = os.pathsep.join([str(installed), *site.getsitepackages()])

    def ptc(*arguments):
        command = [sys.executable, "-S", "-m", "ptclisp.cli", *arguments]
        environment = {**os.environ, "PYTHONPATH": path, "TMPDIR": str(tmp_path)}
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    ptc("init", "shop", "--example", "bookshop")
    assert ptc("run", "shop") == '{"cents":5800,"title":"Salt Roads"}\n'
    query = '(get-in (analysis/runs {}) ["items" 0 "status"])'
    resource = "traces=shop/.ptc/traces"
    assert ptc("repl", "--profile", "run-analysis-v1", "--resource", resource, "-e", query) == '"ok"\n'
