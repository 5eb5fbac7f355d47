"""Keep Claude Managed Agents in step with files. `docs/architecture.md` maps the package."""

__version__ = "0.2.0"
