"""Keep Claude Managed Agents in step with files.

Only what `__all__` lists is public; `docs/python.md` describes it, and `docs/architecture.md` maps the rest.
"""

# Not from `typing`, which takes longer to import than `ant --version` takes in all.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ant_cli.library import AsyncProject, Change, Failure, Plan, Problem, Project, Results, TurnResult

__all__ = ["AsyncProject", "Change", "Failure", "Plan", "Problem", "Project", "Results", "TurnResult"]
__version__ = "0.3.0"


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'ant_cli' has no attribute {name!r}")
    from ant_cli import library

    return getattr(library, name)
