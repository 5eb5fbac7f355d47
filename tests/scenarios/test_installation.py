import configparser
import os
import subprocess
import sys
import zipfile

from ant_cli import __version__
from tests.support.workspace import REPOSITORY


def test_the_wheel_holds_the_whole_package_and_both_commands(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = set(wheel.namelist())
        scripts = configparser.ConfigParser()
        scripts.read_string(wheel.read(f"ant_cli-{__version__}.dist-info/entry_points.txt").decode())

    sources = (path for path in (REPOSITORY / "ant_cli").rglob("*.*") if "__pycache__" not in path.parts)
    assert {path.relative_to(REPOSITORY).as_posix() for path in sources} <= names
    assert list(scripts["console_scripts"]) == ["ant", "ant-cli"]

    (tmp_path / "empty").mkdir()
    installed = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(
        [sys.executable, "-m", "ant_cli", "init"], cwd=tmp_path / "empty", env=installed, check=True
    )
    assert (tmp_path / "empty/agents/lead.md").exists()


def test_version_loads_none_of_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "ant_cli", "--version"]
    result = subprocess.run(command, cwd=REPOSITORY, check=True, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout == f"ant {__version__}\n"
    assert "ant_cli" in imported
    assert imported.isdisjoint({"click", "httpx", "yaml", "rich.console", "starlette", "asyncio"})
