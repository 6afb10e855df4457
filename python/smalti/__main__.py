"""The `smalti` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit status."""
    # Python would not see an interrupt until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["smalti", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
