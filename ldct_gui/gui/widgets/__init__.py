"""Small widgets that every panel and dialog uses."""
