"""`onesense gate` for `accelerate launch`: each process does its own share of the run."""

import sys

from onesense.cli import main

if __name__ == "__main__":
    sys.exit(main(["gate", *sys.argv[1:]]))
