"""The named methods. Importing them loads neither torch nor numba; running them does."""
