"""The API's resources. A module that serves one exports `ENDPOINTS`; the rest hold their rules."""
