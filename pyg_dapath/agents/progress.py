"""Tell the caller, and anyone at the terminal, how a long job is going."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from pyg_dapath.cluster import spread_over
from pyg_dapath.inference.model import Event
from pyg_dapath.parallel import Spread, reporting
from pyg_dapath.training.context import Callback

# A call that ends sooner shows no bar.
_QUIET_SECONDS = 2.0


@contextmanager
def progress_bars(show: bool | None = None) -> Iterator[Callback]:
    """A callback that draws a bar for each stage on standard error: by default, only for a person to see."""
    console = Console(stderr=True)
    if show is None:
        show = console.is_terminal or console.is_jupyter
    if not show:
        yield lambda event: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bars: dict[str, TaskID] = {}
    time_left = TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(*columns, time_left, console=console, redirect_stdout=False) as progress:

        def draw(event: Event) -> None:
            stage = str(event["stage"])
            if stage not in bars:
                bars[stage] = progress.add_task(stage)
            progress.update(bars[stage], completed=float(event["done"]), total=float(event["total"]))

        yield draw


@contextmanager
def working(stage: str, cluster: str | None) -> Iterator[Spread]:
    """Shares out a call's work, and shows a bar once it has taken a while."""
    with ExitStack() as stack:
        start = time.monotonic()
        bars: list[Callback] = []

        def progress(done: int, total: int) -> None:
            if time.monotonic() - start > _QUIET_SECONDS:
                if not bars:
                    bars.append(stack.enter_context(progress_bars()))
                bars[0]({"stage": stage, "done": done, "total": total})

        yield reporting(stack.enter_context(spread_over(cluster)), progress)
