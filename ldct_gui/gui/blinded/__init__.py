"""Reading without knowing which method made which images."""
