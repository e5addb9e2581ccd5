"""Pictures, and the HTML report. The pictures need the ``plot`` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_dapath.report.charts import plot_path_lengths, plot_reward, plot_training
    from pyg_dapath.report.page import write_report

# Loaded on first use, so that the report works without matplotlib.
__all__ = ["plot_path_lengths", "plot_reward", "plot_training", "write_report"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "page" if name == "write_report" else "charts"
    return getattr(import_module(f"{__name__}.{home}"), name)
