"""From files to the server: `validate`, `status`, `plan` and `apply`."""
