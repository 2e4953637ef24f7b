"""`python -m ptclisp.telemetry`: the commands of `ptc telemetry`, with nothing else of `ptc` loaded."""

import argparse
import io
import os
import sys

from ptclisp.hints import on_command_line

from .command import configure, run
from .command.display import warn
from .errors import TelemetryError


def main() -> int:
    sys.stdout = sys.stdout or io.StringIO()  # None if the caller closed it
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    parser = argparse.ArgumentParser(prog="python -m ptclisp.telemetry", allow_abbrev=False)
    configure(parser)
    try:
        with on_command_line():
            status = run(parser.parse_args())
        sys.stdout.flush()
        return status
    except TelemetryError as error:
        warn(f"telemetry/{error.code}: {error.message}", "error")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os._exit(141)  # an orderly exit would try the pipe again
    except OSError as error:
        warn(f"telemetry/file_error: standard output: {error.strerror}.", "error")
        os._exit(2)


if __name__ == "__main__":
    sys.exit(main())
