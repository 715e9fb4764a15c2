"""A sweep's figures, as JSON, CSV and one page."""
