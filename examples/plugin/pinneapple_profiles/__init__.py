"""A worked plug-in for pinneapple check: one rule and one reader."""
