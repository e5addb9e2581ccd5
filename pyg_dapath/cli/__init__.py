"""The ``dapath`` command. Its modules import torch only inside functions, so that ``--help`` is quick."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

import typer

from pyg_dapath.cli.ask import explain, predict, suggest
from pyg_dapath.cli.assess import evaluate, rates, report, rules
from pyg_dapath.cli.benchmark import benchmark
from pyg_dapath.cli.command import command
from pyg_dapath.cli.demo import demo
from pyg_dapath.cli.fit import fit
from pyg_dapath.cli.messages import describe, say
from pyg_dapath.cli.review import audit, check, review

_INTERRUPTED = 130

app = typer.Typer(
    help="Find the missing and the wrong facts of a knowledge graph, with the evidence for each.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _function in (
    demo,
    fit,
    report,
    review,
    suggest,
    audit,
    check,
    predict,
    explain,
    rules,
    rates,
    evaluate,
    benchmark,
):
    app.command()(command(_function))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Warning: {message}")
            code = typer.main.get_command(app).main(arguments, "dapath", standalone_mode=False) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if message := describe(error):
            say(f"Error: {message}")
            code = getattr(error, "exit_code", 1)
        else:
            raise
    if code == _INTERRUPTED:
        say("Interrupted.")
    return code
