"""A page as one HTML file. `draft` gathers what it shows, and `document` writes that out."""
