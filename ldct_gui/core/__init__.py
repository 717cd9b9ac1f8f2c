"""Values, errors and progress that every other package shares."""
