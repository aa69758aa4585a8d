"""Yield tables, as text or as spreadsheets."""
