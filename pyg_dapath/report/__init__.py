"""Pictures, and the HTML report. The pictures need the ``plot`` extra."""

from typing import TYPE_CHECKING

from pyg_dapath.lazy import lazy_names

if TYPE_CHECKING:
    from pyg_dapath.report.charts import plot_path_lengths, plot_reward, plot_training
    from pyg_dapath.report.page import write_report

# Loaded on first use, so that the report works without matplotlib.
__all__ = ["plot_path_lengths", "plot_reward", "plot_training", "write_report"]

__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "charts") | {"write_report": "page"})
