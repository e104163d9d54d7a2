"""The summary and the HTML page."""
