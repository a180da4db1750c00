"""Rules for people: listings, drawings and the page."""
