"""The training panel and the model library."""
