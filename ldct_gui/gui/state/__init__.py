"""What the window knows. Panels are views of it, and only the GUI thread changes it."""
