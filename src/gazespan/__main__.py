"""`python -m gazespan`, for where the `gazespan` command is not on the path."""

from gazespan.cli import main

if __name__ == "__main__":
    main()
