"""`eval`, `bias`, `compare`, `gate`, `trace` and `report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kwsdev import api
from kwsdev.cli import option_sets as sets
from kwsdev.cli import options
from kwsdev.cli.results import present
from kwsdev.defaults import TOLERANCE

app = typer.Typer(rich_help_panel="Judge")

StageOption = Annotated[str | None, typer.Option(help="The stage to judge, if a table has several.")]
BoardOption = Annotated[
    str | None, typer.Option("--board", metavar="BOARD", help="Also score the clips on this board's firmware.")
]
_SUBJECT = "A CSV table with label, prediction, speaker and group columns, or a run's folder."
# 1 is an error, and 2 a mistake in the command line.
_EXIT_CODES = {"pass": 0, "fail": 3, "inconclusive": 4}


@app.command("eval")
@sets.also(sets.clips, sets.conditions, sets.verdicts, sets.outputs, sets.streams)
def evaluate(run: options.RunArgument = None, **given: Any) -> None:
    """Score the int8 model on this computer, with the device's arithmetic."""
    present(api.evaluate, run, **given)


@app.command()
@sets.also(sets.verdicts)
def bias(
    predictions: Annotated[Path, typer.Argument(help=_SUBJECT)],
    stage: StageOption = None,
    by_word: options.ByWordOption = False,
    json: options.JsonOption = None,
    **given: Any,
) -> None:
    """Measure each group's results and the bias in anyone's predictions."""
    present(api.bias, predictions, by_word, json, stage=stage, **given)


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(help=_SUBJECT)],
    b: Annotated[Path, typer.Argument(help="Another, for the same clips.")],
    data: options.DataOption = None,
    stage: StageOption = None,
    group: options.GroupOption = None,
    json: options.JsonOption = None,
) -> None:
    """Show how each group's MCC and the bias differ between two models, clip for clip."""
    from kwsdev.report.changes import show_comparison

    comparison = api.compare(a, b, data=data, stage=stage, group=group)
    show_comparison(comparison)
    options.save(json, comparison.model_dump())


@app.command()
def gate(
    predictions: Annotated[Path | None, typer.Argument(help=f"{_SUBJECT} Default: the selected or latest run.")] = None,
    max_bias: options.ToleranceOption = TOLERANCE,
    min_group_mcc: Annotated[float | None, typer.Option(min=-1, max=1, help="The least MCC for any group.")] = None,
    data: options.DataOption = None,
    stage: StageOption = None,
    group: options.GroupOption = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write JUnit XML.")] = None,
) -> None:
    """Hold a model to limits, for CI. Exits with 0 to pass, 3 to fail, and 4 if the evidence is inconclusive."""
    from kwsdev.report.junit import write_junit

    found = api.gate(predictions, max_bias=max_bias, min_group_mcc=min_group_mcc, data=data, stage=stage, group=group)
    for check in found.checks:
        typer.echo(f"{check.outcome:<12}  {check.name} ({check.condition}). {check.detail}")
    if junit:
        write_junit(found.checks, junit)
    typer.echo(f"Result: {found.outcome}")
    raise typer.Exit(_EXIT_CODES[found.outcome])


@app.command()
@sets.also(sets.place, sets.clips)
def trace(
    run: options.RunArgument = None,
    group: options.GroupOption = None,
    json: options.JsonOption = None,
    predictions: options.PredictionsOption = None,
    board: BoardOption = None,
    **given: Any,
) -> None:
    """Follow the same clips through float, pruned, int8 and device, with each group's change at each step."""
    from kwsdev.report.changes import show_trace
    from kwsdev.tables import write_table

    found = api.trace(run, group=group, board=board, **given)
    show_trace(found)
    if predictions:
        write_table(found.predictions, predictions)
    options.save(json, found.model_dump())


@app.command()
@sets.also(sets.place, sets.clips, sets.conditions, sets.verdicts)
def report(
    subject: Annotated[
        Path | None, typer.Argument(metavar="[RUN|SWEEP]", help="Default: the selected run, else the latest.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The page.")] = Path("report.html"),
    stream: sets.StreamOption = False,
    audio: Annotated[
        bool, typer.Option("--audio", help="Embed some misheard clips. They are people's voices.")
    ] = False,
    board: BoardOption = None,
    **given: Any,
) -> None:
    """Write one HTML page that works offline, for whoever approves the release."""
    typer.echo(f"Wrote {api.report(subject, out, stream=stream, audio=audio, board=board, **given)}")
