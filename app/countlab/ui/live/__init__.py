"""The fast transport between a page's description and a visitor's browser."""
