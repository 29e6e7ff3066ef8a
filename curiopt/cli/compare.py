"""`curiopt compare`: solvers side by side."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curiopt.cli import console
from curiopt.cli.candidates import PastItems, RecommenderFlags
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags, split_list
from curiopt.cli.program import ProgramFlags, check_scores
from curiopt.cli.serving import check_stimuli
from curiopt.cli.study import CandidatesFile, FolderFlags, ScoreColumn, check_own
from curiopt.data.atomic import check_file
from curiopt.data.overwriting import refuse_overwriting
from curiopt.data.progress import stage
from curiopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.studies.compare.sources import InstanceSet

USERS = 200


@dataclasses.dataclass(frozen=True)
class _LogFlags:
    """All the flags that turn a log into programs."""

    files: FileFlags
    program: ProgramFlags
    source: RecommenderFlags
    curiosity: CuriosityFlags
    past_items: int | None
    factorization: bool

    def refuse(self, *, simulated: bool) -> None:
        """Stop if one was given without a log. Simulated families take -k and -n."""
        program = dataclasses.replace(self.program, k=None) if simulated else self.program
        source = dataclasses.replace(self.source, n=None) if simulated else self.source
        for given, what in (
            (self.factorization, "--factorization needs"),
            (self.files != FileFlags(), "--items and the flags for reading files need"),
            (program != ProgramFlags(), "--settings, rules and the program's numbers need"),
            (source != RecommenderFlags() or self.past_items, "the flags for candidates need"),
            (self.curiosity != CuriosityFlags(), "--curiosity and --derive-tags need"),
        ):
            if given:
                raise InputError(f"{what} EVENTS: the programs of a file or a family are already made.")


def _flag(*names: str, text: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=default)


def compare(
    files: FileFlags,
    program: ProgramFlags,
    source: RecommenderFlags,
    curiosity: CuriosityFlags,
    folder: FolderFlags,
    events: Annotated[
        Path | None,
        typer.Argument(metavar="[EVENTS]", help="A log, whose users' programs are the instances."),
    ] = None,
    candidates_file: CandidatesFile = None,
    score_column: ScoreColumn = None,
    instances: Annotated[
        Path | None, _flag("--instances", metavar="FILE", text="Take the instances from a Parquet file.")
    ] = None,
    family: Annotated[
        list[str] | None,
        _flag(
            "--family",
            metavar="NAMES",
            text="Simulate them: uncorrelated, weakly-correlated, strongly-correlated, wundt, ties, "
            "barely-feasible; rows, order, allowance; coverage, calibration, diversity, "
            "each also as NAME-rows; or all.",
        ),
    ] = None,
    sizes: Annotated[
        str | None, _flag("--sizes", metavar="N,N", text="Items in a family's programs.", default="50,500")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help=f"Instances: 5 a family and size, {USERS} users, or a whole file."
        ),
    ] = None,
    solvers: Annotated[
        list[str] | None,
        _flag(
            "--solvers",
            metavar="A,B",
            text="exact, lagrangian, greedy, cbc, highs, cvxpy, cpsat, auto, or your own as mymodule:fn. "
            "Baselines for terms: mmr, max-sum, dpp, steck.",
            default="all installed",
        ),
    ] = None,
    time_limit: Annotated[float, typer.Option(metavar="SECONDS", help="For each solve.")] = 5.0,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Solves of each instance.")] = 1,
    warm_up_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="For your own solver's first calls, which may compile.")
    ] = 30.0,
    factorization: Annotated[
        bool, _flag("--factorization", text="With EVENTS: add a row for the SGD co-factorization.")
    ] = False,
    past_items: PastItems = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Of families, training and the users drawn.")
    ] = 0,
    save_instances: Annotated[
        Path | None,
        _flag("--save-instances", metavar="FILE", text="Write the instances and best answers as Parquet."),
    ] = None,
) -> None:
    """Compare solvers' quality and runtime on a log, your candidates, a file of programs, or simulated ones."""
    if [events or candidates_file, instances, family].count(None) != 2:
        raise InputError(
            "Give one source of instances: EVENTS, --candidates-file FILE, --instances FILE or --family NAME."
        )
    if sizes is not None and family is None:
        raise InputError("--sizes is for --family. A log's programs have as many items as -n says.")
    for_log = _LogFlags(files, program, source, curiosity, past_items, factorization)
    check_own(candidates_file, score_column, source)
    if events is None and candidates_file is None:
        for_log.refuse(simulated=family is not None)

    from curiopt.reports.compare.report import write_comparison
    from curiopt.studies.compare import sources
    from curiopt.studies.compare import study as compare_solvers
    from curiopt.studies.compare.instances_file import check_instances_name, write_instances

    output, inputs = folder.output, [events, candidates_file, instances, files.items, program.file]
    folder.check(["results.csv"], inputs)
    if save_instances is not None:
        check_instances_name(save_instances)
        refuse_overwriting([save_instances], inputs)
        if save_instances.parent != output or save_instances.exists():
            check_file(save_instances)
    compare_solvers.check_limits(time_limit, warm_up_limit)
    named = None if solvers is None else _listed(solvers)
    if events or candidates_file:
        compare_solvers.check_solvers(named)  # Before training, which can be long.
    if candidates_file is not None:
        taken = _from_candidates(candidates_file, score_column, events, for_log, count or USERS, seed)
    elif events is not None:
        taken = _from_log(events, for_log, count or USERS, seed)
    elif instances is not None:
        taken = sources.from_file(instances, count)
    else:
        taken = sources.from_families(
            _listed(family), n=_sizes(sizes, source.n), k=program.k, count=count, seed=seed
        )

    results = compare_solvers.compare(
        taken.instances,
        named,
        time_limit=time_limit,
        repeats=repeats,
        warm_up_limit=warm_up_limit,
        **taken.ranking,
    )
    if output is not None:
        with stage("Report"):
            write_comparison(results, output, figures=split_list(folder.figures), settings=taken.facts)
    if save_instances is not None:
        save_instances.parent.mkdir(parents=True, exist_ok=True)
        write_instances(taken.instances, save_instances, results=results)
    _show(results)
    if output is not None:
        console.say(f"Wrote {output / 'results.csv'} and {output / 'report.html'}.")


def _listed(texts: list[str] | None) -> list[str]:
    return [name for text in texts or () for name in split_list(text)]


def _sizes(sizes: str | None, n: int | None) -> int | list[int] | None:
    if sizes is None:
        return n
    if n is not None:
        raise InputError("-n and --sizes both give the families' size. Give one of them.")
    if not all(size.isdecimal() for size in split_list(sizes)):
        raise InputError(f"--sizes is {sizes!r}. Write whole numbers, as in --sizes 50,5000.")
    return [*map(int, split_list(sizes))]


def _from_log(events: Path, flags: _LogFlags, count: int, seed: int) -> "InstanceSet":
    from curiopt import pipeline
    from curiopt.studies.compare.instances import check_rules
    from curiopt.studies.compare.sources import from_log

    settings = flags.program.settings()
    settings = dataclasses.replace(
        settings, candidates=flags.source.over(settings.candidates, flags.past_items)
    )
    check_rules(settings)
    pipeline.check_source(settings.candidates)
    flags.files.check(events)
    curiosity, log = flags.curiosity.fit(events, flags.files, seed=seed)
    return from_log(
        curiosity, log, settings, name=events.name, count=count, seed=seed, factorization=flags.factorization
    )


def _from_candidates(
    path: Path, score_column: str | None, events: Path | None, flags: _LogFlags, count: int, seed: int
) -> "InstanceSet":
    from curiopt import pipeline
    from curiopt.studies.compare.sources import from_scored

    if flags.factorization or flags.past_items or flags.source != RecommenderFlags():
        raise InputError("--candidates-file is taken as it is. Leave the flags that make candidates out.")
    settings, files, model = flags.program.settings(), flags.files, None
    check_scores(score_column, settings)
    files.check(events, path)
    table = files.load_candidates(
        path,
        score_column=score_column,
        beside_log=events is not None,
        lower_is_better=settings.lower_is_better,
    )
    if events is None:
        flags.curiosity.refuse("without EVENTS")
        check_stimuli(table.columns, path, settings, remedy="EVENTS")
        table = table if (items := files.load_items()) is None else pipeline.with_item_columns(table, items)
    else:
        table = (model := flags.curiosity.fit(events, files, seed=seed)[0]).score(table)
    return from_scored(table, settings, model, name=path.name, count=count, seed=seed)


def _show(results: "pd.DataFrame") -> None:
    from curiopt.reports.compare.report import conclusion, in_words
    from curiopt.studies.compare.summary import summarise_comparison

    summary = summarise_comparison(results)
    table = in_words(summary)
    console.print_table(table.drop(columns=["answered", "failed", "warm up"]))
    warmed = table[summary["warm_up"].notna()]
    warm_ups = ", ".join(warmed["solver"] + " " + warmed["warm up"]) or "none"
    console.say(f"Warm-up, not in those times: {warm_ups}.", style="dim")
    for line in conclusion(results):
        console.say(line)
