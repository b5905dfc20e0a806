"""The declared form of domains and relations."""

from typing import Any

InputSpec = Any
RelationSpec = Any
