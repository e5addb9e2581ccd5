"""What is said on standard error."""

import sys

from pyg_dapath.report.text import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def describe(error: Exception) -> str | None:
    """One line for a mistake that the user can mend, or ``None`` for a bug."""
    # A usage error's class belongs to click or to typer, depending on typer's version.
    if hasattr(error, "format_message"):
        return " ".join(error.format_message().split())
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error) or None
    return None
