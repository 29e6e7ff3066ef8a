"""`curiopt tune`: choose the program's numbers on a validation set, and confirm them on a test set."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags, split_list
from curiopt.cli.program import ProgramFlags
from curiopt.cli.serving import Seed
from curiopt.cli.study import FolderFlags, StudyFlags
from curiopt.errors import InputError


def _flag(name: str, metavar: str, text: str, default: str | bool = True) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="The sweep", show_default=default)


def tune(
    folder: FolderFlags,
    study: StudyFlags,
    program: ProgramFlags,
    candidates: RecommenderFlags,
    curiosity: CuriosityFlags,
    files: FileFlags,
    events: Annotated[
        Path | None,
        typer.Argument(metavar="[EVENTS]", help="The log. With --candidates-file it can be left out."),
    ] = None,
    keep: Annotated[
        float, _flag("--keep", "SHARE", "The share of precision to keep or, without a log, of relevance.")
    ] = 0.99,
    floor: Annotated[
        list[str] | None,
        _flag(
            "--floor", "METRIC=SHARE", "The same for another metric, as in new_share=0.9. Repeatable.", False
        ),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        _flag(
            "--sweep",
            "NAME=A,B",
            "Any number, as in MaxPerGroup.limit=1,2,3. Theta and c then stay, unless named too. Repeatable.",
            False,
        ),
    ] = None,
    steps: Annotated[int, _flag("--steps", "N", "Values of theta, and of c.")] = 21,
    thetas: Annotated[str | None, _flag("--thetas", "A,B", "These values of theta.", "0 to 1")] = None,
    cs: Annotated[
        str | None, _flag("--cs", "A,B", "These values of c, and no budget.", "from the data")
    ] = None,
    ks: Annotated[
        str | None, _flag("--ks", "A,B", "More values of K; that of -k is confirmed.", False)
    ] = None,
    alphas: Annotated[
        str | None, _flag("--alphas", "A,B", "Train spr at each popularity weight.", False)
    ] = None,
    validation: Annotated[
        float, _flag("--validation", "SHARE", "The share of the events to sweep on.")
    ] = 0.2,
    past_items: PastItems = None,
    seed: Seed = 0,
) -> None:
    """Find the setting that does most for its aim and keeps precision or relevance, and write it as settings.toml."""
    from curiopt.reports.before_after import changes_in_words
    from curiopt.reports.evaluate.report import FORMATS, in_brief
    from curiopt.reports.tune import trade_off
    from curiopt.reports.tune.report import FILES, costs_in_words, costs_title, write_tuning
    from curiopt.reranking.reasons.costs import in_words
    from curiopt.studies.tune import study as tuning
    from curiopt.studies.tune.goal import Goal
    from curiopt.studies.tune.grid import Grid

    axes = {
        name: _numbers(text, f"--sweep {name}", _number) for name, text in _pairs(sweep, "--sweep").items()
    }
    floors = {name: _share(name, text) for name, text in _pairs(floor, "--floor").items()}
    held_theta, held_c = program.theta is not None, program.c is not None or program.no_budget
    if (held_theta and (not axes or thetas or "theta" in axes)) or (
        held_c and (not axes or cs or "c" in axes)
    ):
        raise InputError(
            "tune chooses theta and c. Limit its choice with --thetas and --cs, hold them while you --sweep another "
            "number, or use evaluate."
        )
    swept: dict[str, Any] = {
        "sweep": axes,
        "thetas": _numbers(thetas, "--thetas", float),
        "cs": _numbers(cs, "--cs", _number),
        "ks": _numbers(ks, "--ks", int),
        "alphas": _numbers(alphas, "--alphas", float),
        "steps": steps,
    }
    study.check(candidates, with_log=events is not None)
    settings, own = program.settings(), study.candidates_file is not None
    settings = dataclasses.replace(settings, candidates=candidates.over(settings.candidates, past_items))
    Goal.of(study.metric, keep, floors, study.min_gain)
    tuning.check(
        settings,
        Grid.of(settings, **swept),
        own=own,
        split=study.split,
        validation=validation,
        test=study.test,
    )
    folder.check(FILES, [events, files.items, program.file, study.candidates_file])
    given = study.read(events, files, curiosity, settings)
    tuned = tuning.tune(
        **given, **swept, settings=settings, keep=keep, floors=floors, validation=validation, seed=seed
    )
    if not isinstance(tuned, tuning.Tuning):
        console.print_table(trade_off.in_brief(tuned), formats=trade_off.FORMATS)
        console.out.print("", *in_words(tuned.costs), "", sep="\n", soft_wrap=True)
        folder.finish(tuned, write_tuning)
        return
    if len(tuned.costs):
        console.print_table(costs_in_words(tuned.costs), title=f"{costs_title(tuned)}, on validation")
        console.out.print()
    console.print_table(in_brief(tuned.confirmation), formats=FORMATS, title="On the test set")
    console.out.print()
    console.print_table(changes_in_words(tuned.changes), title="Before and after the best setting")
    folder.finish(tuned, write_tuning)
    if curiosity != CuriosityFlags():
        console.say(
            "A settings file holds neither --curiosity nor --derive-tags. Give them again when you serve."
        )


def _numbers(text: str | None, flag: str, read: Callable[[str], float | None]) -> list[float | None] | None:
    try:
        return None if text is None else [read(entry) for entry in split_list(text)]
    except ValueError:
        kind = "whole numbers" if read is int else "numbers"
        raise InputError(f"{flag} is {text!r}. Write {kind}, separated by commas.") from None


def _number(text: str) -> float | None:
    """A count stays whole, as the rules want it."""
    return None if text == "none" else int(text) if text.isdecimal() else float(text)


def _share(name: str, text: str | None) -> float:
    try:
        return float(text or "")
    except ValueError:
        raise InputError(f"--floor {name} needs the share to keep, as in --floor {name}=0.9.") from None


def _pairs(texts: list[str] | None, flag: str) -> dict[str, str | None]:
    """The text after each NAME=, or None for a bare NAME."""
    pairs: dict[str, str | None] = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if name in pairs:
            raise InputError(f"{flag} names {name} twice. Give it once.")
        pairs[name] = value if equals else None
    return pairs
