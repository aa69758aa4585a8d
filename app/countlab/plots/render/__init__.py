"""One module for each library that can draw a chart."""
