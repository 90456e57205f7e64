"""What `write_results.py` puts on the page."""
