"""Vaults."""

from ..shapes import text
from .kind import Kind
from .verbs import endpoints

VAULT = Kind(name="vault", prefix="vlt", required={"display_name": text(1, 255)}, optional={}, defaults={})

ENDPOINTS = endpoints(VAULT)
