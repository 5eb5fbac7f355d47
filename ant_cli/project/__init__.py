"""Files to resources: finding, parsing and linking them, and the lockfile that records their ids."""
