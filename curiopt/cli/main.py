"""The `curiopt` command: its subcommands, and how a failure is shown."""

import io
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from curiopt import __version__
from curiopt.cli import console, data
from curiopt.cli.compare import compare
from curiopt.cli.demo import demo
from curiopt.cli.evaluate import evaluate
from curiopt.cli.explain import explain
from curiopt.cli.fit import fit
from curiopt.cli.flags import with_flag_groups
from curiopt.cli.inputs import CANDIDATE_FIELDS
from curiopt.cli.recommend import recommend
from curiopt.cli.rerank import rerank
from curiopt.cli.serving import NoListsError
from curiopt.cli.tune import tune
from curiopt.errors import InputError
from curiopt_solvers.errors import ProblemError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")

# The few flags that most runs need, by their parameters' names.
_USUAL: dict[Callable[..., None], str] = {
    demo: "output",
    recommend: "items output k max_per file model",
    fit: "output items recommender",
    rerank: "output k max_per file theta no_budget model events items",
    compare: "candidates_file family solvers file time_limit output",
    evaluate: "items file metric candidates_file made_at output",
    tune: "items file sweep metric keep candidates_file output",
    explain: "user item items file candidates_file output",
}
for command, usual in _USUAL.items():
    app.command()(
        with_flag_groups(command, usual=usual, without=() if command is rerank else CANDIDATE_FIELDS)
    )
app.add_typer(data.app, name="data")


def _show_version(asked: bool) -> None:
    if asked:
        console.out.print(f"curiopt {__version__}")
        raise typer.Exit


@app.callback()
def _curiopt(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Top-K recommendations from an integer program, proved optimal. Start with `curiopt demo`."""


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code: 1 for bad input, 2 for a bad command line, 3 for no lists."""
    try:
        with console.reporting():
            return int(app(list(arguments) or ["--help"], prog_name="curiopt", standalone_mode=False) or 0)
    except (InputError, ProblemError) as error:
        return _fail(str(error), 1)
    except NoListsError as error:
        return _fail(str(error), 3)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory. Use fewer users, candidates or factors.", 1)
    except Exception as error:
        # Typer's usage errors have no public base class that all its releases share.
        if not hasattr(error, "format_message"):
            raise
        return _fail(f"{error.format_message().rstrip('.')}. See --help.", 2)


def _fail(message: str, code: int) -> int:
    console.say(f"error: {message}", style="red")
    return code


def main() -> None:
    """The entry point of the installed command."""
    # Tables are UTF-8 whatever the locale, and no name may break a message.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Leave as Ctrl-C does, so that scratch files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(run(sys.argv[1:]))
