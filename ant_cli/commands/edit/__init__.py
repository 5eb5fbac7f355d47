"""The commands that write resource files: `import`, `pull`, `mv` and `migrate`."""
