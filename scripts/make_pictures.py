"""Writes the README's pictures, from what the real commands print for a sample on the emulator."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.color import parse_rgb_hex
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

REPOSITORY = Path(__file__).parents[1]
SAMPLE = REPOSITORY / "samples/engineering-team"
COLUMNS = 116
TITLE = "Emulator output: no model ran, and the costs are made up"
_COLOURS = ("282c34", "f07178", "8fd18a", "e5c07b", "61afef", "c99af0", "5fd0d6", "dcdfe4")
THEME = TerminalTheme((22, 25, 31), (220, 223, 228), [parse_rgb_hex(colour) for colour in _COLOURS])


def ant(project: Path, *arguments: str) -> str:
    as_a_terminal = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "0", "TERM": "xterm", "COLUMNS": str(COLUMNS)}
    return subprocess.run(
        [sys.executable, "-m", "ant_cli", "--local", *arguments],
        cwd=project,
        env=os.environ | as_a_terminal | {"NO_COLOR": "", "PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=True,
    ).stdout


def as_svg(name: str, output: str) -> str:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text(f"$ ant sessions {name} last", "bold"), Text.from_ansi(output.rstrip("\n")), sep="\n")
    svg = console.export_svg(title=TITLE, theme=THEME, unique_id=name)
    # Rich links to a web font, and the picture should load nothing.
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)


def main() -> None:
    with TemporaryDirectory() as folder:
        project = Path(folder)
        files = [Path(shutil.copy(file, project)).name for file in SAMPLE.glob("*.md")]
        ant(project, "apply", "--yes", *files)
        ant(project, "run", "lead.md", "Cap the retry delay at 8 seconds")
        for name in ("tail", "trace"):
            svg = as_svg(name, ant(project, "sessions", name, "last"))
            (REPOSITORY / f"docs/images/{name}.svg").write_text(svg, "utf-8")


if __name__ == "__main__":
    main()
