"""HTTP: the only package that talks to the API, or to GitHub."""
