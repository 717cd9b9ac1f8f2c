"""`python -m ldct_gui` is the `ldct` command."""

from ldct_gui.cli.app import main

if __name__ == "__main__":
    main()
