"""`python -m axsweep`."""

from axsweep.cli import main

main()
