"""Runs the command line as `python -m rankloop`."""

import sys

from rankloop.cli import main

sys.exit(main())
