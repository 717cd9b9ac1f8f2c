from ldct_gui.core.failures import describe

__all__ = ["describe"]
