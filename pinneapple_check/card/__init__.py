"""A credibility card: one page on what a target may be used for, and on what evidence."""

from pinneapple_check.card.assembly import Card, make_card
from pinneapple_check.card.claims import Claim, Support
from pinneapple_check.card.writers import FORMATS, render_card

__all__ = ["FORMATS", "Card", "Claim", "Support", "make_card", "render_card"]
