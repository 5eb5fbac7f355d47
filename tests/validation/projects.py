"""Small projects, each a mapping of file names to their content."""

import json
import os
import textwrap

from ant_cli.problems import Failure, has_errors
from ant_cli.project.layout import Layout
from ant_cli.project.loader import read_project
from ant_cli.validation import validate
from tests.support.workspace import MODEL

MESSAGE = {"type": "user.message", "content": [{"type": "text", "text": "Go."}]}
SERVER = {"type": "url", "name": "docs", "url": "https://mcp.example.com/sse"}
MCP_TOOLSET = {"type": "mcp_toolset", "mcp_server_name": "docs"}
# In place of a field's value, leaves the field out.
ABSENT = object()


def _file(name, fields):
    return {name: {key: value for key, value in fields.items() if value is not ABSENT}}


def agent(stem="a", /, **fields):
    return _file(f"agents/{stem}.json", {"model": MODEL, **fields})


def environment(**fields):
    return _file("environments/e.json", {"name": "e", **fields})


def memory_store(**fields):
    return _file("memory_stores/m.json", {"name": "m", **fields})


def vault(**fields):
    return _file("vaults/v.json", {"display_name": "v", **fields})


def deployment(**fields):
    needed = {
        "agent": "../agents/a.json",
        "environment_id": "../environments/e.json",
        "initial_events": [MESSAGE],
    }
    return agent() | environment() | _file("deployments/d.json", needed | fields)


def skill(folder="s", /, **fields):
    [frontmatter] = _file("", {"name": folder, "description": "Helps.", **fields}).values()
    return {f"skills/{folder}/SKILL.md": f"---\n{json.dumps(frontmatter)}\n---\nSteps.\n"}


def load(root, files):
    """Writes the files and loads them; with none, loads what is there."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(
            textwrap.dedent(content) if isinstance(content, str) else json.dumps(content)
        )
    named = [name for name in files if not name.startswith("tools/")] or [".", *map(str, root.glob("*.md"))]
    project = read_project(Layout(root, root / "claude-lock.json", root), named, [], None, os.environ)
    if has_errors(project.problems):
        raise Failure(*project.problems)
    return project.resources


def problems_in(resources):
    return [problem for problems in validate(resources).values() for problem in problems]


def wording(problem):
    return f"{problem.message}; {problem.remedy}"
