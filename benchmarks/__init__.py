"""Whole processes against the emulator, each beside its baseline. `docs/performance.md` has the method."""
