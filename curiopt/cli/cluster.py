"""What `fit`, `rerank` and `recommend` do with --scheduler."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curiopt.cli import console
from curiopt.cli.curiosity import CuriosityFlags
from curiopt.cli.inputs import FileFlags
from curiopt.cli.serving import ServingFlags, check_stimuli, close
from curiopt.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from curiopt.cluster import ClusterReranking, Source
    from curiopt.pipeline.scoring import Scorer
    from curiopt.reranking.settings import Settings


def check(serving: ServingFlags) -> Path:
    """Refuse the flags that a cluster cannot honour. Returns the file for the lists."""
    from curiopt.cluster.reranking import check_output

    if serving.output is None:
        raise InputError("--scheduler needs -o, a Parquet file for the lists.")
    if serving.export or serving.costs or serving.threads:
        raise InputError("--costs, --export and --threads do not work with --scheduler. Leave them out.")
    check_output(serving.output)
    return serving.output


def fit(scheduler: str, events: Path, curiosity: CuriosityFlags, files: FileFlags, output: Path) -> None:
    """Fit the curiosity model on the workers, into a folder."""
    from curiopt import cluster
    from curiopt.cluster.tasks import connect

    options, items = _options(curiosity), files.load_items()
    with connect(scheduler) as client:
        model = cluster.fit(_events(events, files), items, folder=output, client=client, **options)
    console.say(f"Wrote the curiosity model to the folder {output}, in {model.partitions:,} partitions.")
    console.say(console.time_by_stage())


def rerank(
    scheduler: str, candidates: Path, serving: ServingFlags, settings: "Settings", curiosity: CuriosityFlags,
    files: FileFlags, *, model: Path | None, events: Path | None, score_column: str | None,
) -> None:  # fmt: skip
    """Score and rerank on the workers, after fitting there if there are `events`."""
    from curiopt import cluster
    from curiopt.cluster.reranking import scratch_beside
    from curiopt.cluster.source import Reader
    from curiopt.cluster.tasks import connect
    from curiopt.pipeline.job import refuse_what_needs_a_log

    output, options, items = check(serving), _options(curiosity), files.load_items()
    source, computed = (
        _candidates(candidates, files, score_column, beside_log=events is not None),
        bool(model or events),
    )
    # A missing file or column is refused before the fit.
    check_stimuli(
        Reader(source, "candidates", lower_is_better=settings.lower_is_better).roles,
        candidates,
        settings,
        computed=computed,
    )
    if not computed:
        refuse_what_needs_a_log(settings, serving.at)
    solving: dict[str, Any] = _solving(serving, settings) | {
        "shown": serving.pages(files),
        "at": serving.time(),
    }
    fitted = None if model is None else cluster.PartitionedModel.load(model)
    with ExitStack() as stack:
        client = stack.enter_context(connect(scheduler))
        if events is not None:
            folder = stack.enter_context(scratch_beside(output))
            fitted = cluster.fit(_events(events, files), items, folder=folder, client=client, **options)
            items = None
        result = cluster.rerank(source, fitted, client=client, items=items, **solving)
    _close(result, serving, result._discovery)


def serve(
    scheduler: str, scored: "pd.DataFrame", serving: ServingFlags, settings: "Settings", scorer: "Scorer",
    shown: "pd.DataFrame | None",
) -> None:  # fmt: skip
    """Rerank on the workers what was proposed and scored here."""
    import pandas as pd

    from curiopt import cluster
    from curiopt.cluster.tasks import connect
    from curiopt.data.writing import read_whole
    from curiopt.pipeline.results import count_discovery
    from curiopt.terms import Calibration

    offered, given = scored[["item_id"]].drop_duplicates(), _solving(serving, settings)
    # Vectors are sent only if a rule or term reads them, and then the workers keep them out of the lists.
    plain, whole = scorer.joined(offered), scorer.joined(offered, with_vectors=True)
    read = {name.casefold() for part in (*settings.rules, *settings.terms) for name in part.columns}
    given["items"] = whole[[name for name in whole if name in plain or str(name).casefold() in read]]
    given["shown"] = None if shown is None else scorer.joined(scorer.score(shown, shown=True))
    if any(isinstance(term, Calibration) and term.target is None for term in settings.terms):
        given["history"] = scorer.curiosity
    with connect(scheduler) as client:
        result = cluster.rerank(scored, client=client, **given)
    columns = ["user_id", "item_id", "seen"]
    lists = read_whole(check(serving), columns=columns).to_pandas() if result.rows else pd.DataFrame()
    _close(result, serving, count_discovery(lists, scorer.curiosity))


def _options(curiosity: CuriosityFlags) -> dict[str, Any]:
    if curiosity.derive_tags:
        raise InputError("--derive-tags needs the whole log in one place. Leave it or --scheduler out.")
    return curiosity.options()


def _solving(serving: ServingFlags, settings: "Settings") -> dict[str, Any]:
    return {"output": serving.output, **serving.solving(), **settings.options()}


def _events(path: Path, files: FileFlags) -> "Source":
    """The log, with the flags that `FileFlags.load` gives it."""
    from curiopt.cluster import Source

    names = ("user_column", "item_column", "time_column", "date_format", "time_unit", "time_zone")
    options = {name: vars(files)[name] for name in names} | ({} if files.items else files._described())
    return Source(path, where=files.where or (), exclude_items=files.excluded(), **options)


def _candidates(path: Path, files: FileFlags, score_column: str | None, *, beside_log: bool) -> "Source":
    """The candidates, with the flags that `FileFlags.load_candidates` gives them."""
    from curiopt.cluster import Source

    return Source(
        path,
        score_column=score_column,
        where=() if beside_log else files.where or (),
        exclude_items=files.excluded(),
        columns=files.further(),
        **files.candidate_ids(beside_log=beside_log),
        **({} if beside_log or files.items else files._described()),
    )


def _close(result: "ClusterReranking", serving: ServingFlags, discovery: Counter[str]) -> None:
    from curiopt.data.writing import write_tables
    from curiopt.pipeline.results import discovery_line

    lines = [
        *result.describe(),
        *([discovery_line(discovery)] if discovery["places"] else []),
        *result._unknown_lines,
    ]
    tables = {serving.summary: result.summary} if serving.summary else {}
    if serving.prices and result.rows:
        tables[serving.prices] = result.prices
    write_tables(tables)
    sizes = [(serving.output, result.rows), *((path, len(table)) for path, table in tables.items())]
    close(lines + [f"Wrote {rows:,} rows to {path}." for path, rows in sizes if rows], result.status)
