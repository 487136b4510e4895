"""The baseline agent. The same as `ombud env run`, and takes the same flags."""

import sys

from ombud.cli import main

if __name__ == "__main__":
    sys.argv[1:1] = ["env", "run"]
    main()
