"""``python -m pyg_dapath`` is the ``dapath`` command."""

import sys

from pyg_dapath.cli import main

sys.exit(main())
