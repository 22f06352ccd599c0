"""The `onlearn` command."""

import signal
import sys

from onlearn import _native


def main() -> None:
    # Python's handler only sets a flag, which nothing would look at until the command had ended.
    # SIGPIPE stays ignored, as in the native command, which ends quietly when a write fails.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(["onlearn", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
