"""The `ldct` command."""
