"""Writing results to files, and sending them to a PACS."""
