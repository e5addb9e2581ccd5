"""Links that paths can walk, derived from the node table."""

from pyg_dapath.rules.links.base import Links
from pyg_dapath.rules.links.derive import derive_links
from pyg_dapath.rules.links.restating import restating_columns

__all__ = ["Links", "derive_links", "restating_columns"]
