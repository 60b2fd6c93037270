import sys

if not sys.flags.safe_path:
    del sys.path[0]  # The user's folder may hold a numpy.py.

from harness.cli.main import main

main()
