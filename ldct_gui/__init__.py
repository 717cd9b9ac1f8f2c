"""ldct makes low-dose CT readable. The public Python interface is `ldct_gui.api`."""

__version__ = "0.1.0"
