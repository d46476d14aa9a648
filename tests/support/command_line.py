"""`dynavid` and `dynavid-train`, run in this process so that torch is imported once."""

import contextlib
import io
import sys
from typing import NamedTuple
from unittest.mock import patch

import pytest


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def refusal(self):
        """The one line of a run that bad input stopped."""
        assert self.code == 2, self
        (line,) = self.err.splitlines()
        return line


def run_command(main, *arguments):
    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Outcome(stop.value.code or 0, out.getvalue(), err.getvalue())


def dynavid(*arguments):
    from dynavid_core.cli import main

    return run_command(main, *arguments)


def dynavid_train(*arguments):
    from dynavid_training.cli import main

    return run_command(main, *arguments)
