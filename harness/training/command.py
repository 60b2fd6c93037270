"""`harness train`: its steps, and what it prints."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.errors import UsageError
from harness.events import Event, Progress, Stage
from harness.files import write_atomically
from harness.keywords import make_suite
from harness.memory import require_memory
from harness.prose import counted, listed, printable
from harness.report import findings
from harness.report.units import duration
from harness.selecting import candidates
from harness.training import holdout, run
from harness.training.metadata import class_sizes, metadata_of
from harness.training.runners import in_worker
from harness.training.saving import model_file
from harness.workloads.network.dataset import Dataset
from harness.workloads.network.descent import Checkpoint
from harness.workloads.network.settings import NetworkSettings
from harness.workloads.network.spec import NetworkSpec

_PROGRESS_SECONDS = 2


@dataclass(frozen=True)
class Outputs:
    plot: Path | None
    save: Path | None
    say: Callable[[str], None]
    progress: Progress


def train(impl: str, workload: str, keywords: dict[str, Any], to: Outputs) -> None:
    if to.save and to.save.suffix.lower() != ".npz":
        raise UsageError(f"--save takes a file ending in .npz, not {to.save}.")
    if to.plot:
        from harness.training import plot  # matplotlib is slow to import.

        extension = plot.picture_format(to.plot)
    suite = make_suite("train", workload, keywords)
    if not (isinstance(suite.spec, NetworkSpec) and isinstance(suite.settings, NetworkSettings)):
        raise UsageError(f"{workload} has no model to train; choose mlp or logistic.")
    candidate, (problem,) = candidates.one(impl, workload), suite.problems
    require_memory(3 * problem.memory, f"Training on {problem.label}")
    dataset = suite.settings.data
    rows = holdout.split(problem.case, metadata_of(dataset, problem.case), suite.settings)
    case = rows.training

    to.progress(Event(Stage.CHECKING, candidate.name))
    verdict = findings.verdict(run.require_right(suite, candidate))
    title = printable(f"{candidate.name} on {problem.name}: {problem.label}")
    with in_worker(suite, candidate.implementation) as runner:
        to.say(title)
        to.say(f"Verdict: {verdict}")
        if dataset:
            for line in _about_the_data(dataset, rows):
                to.say(printable(line))
        every = run.curve_interval(case) if to.plot else run.PRINT_EVERY
        watch = partial(_show_checkpoint, total=case.steps, to=to)
        trained = run.train(runner, rows, every, min(1, suite.options.timeout / 4), watch)
        _show_summary(trained, rows, to.say)
        if to.save:
            write_atomically(to.save, model_file(trained.params, rows.metadata))
            to.say(f"Wrote {to.save}")
        if to.plot:
            figure = plot.draw(title, trained, case, rows.metadata, runner)
            write_atomically(to.plot, plot.picture_file(figure, extension))
            to.say(f"Wrote {to.plot}")


def _about_the_data(dataset: Dataset, rows: holdout.Split) -> Iterator[str]:
    if dataset.classes:
        yield f"Classes: {class_sizes(rows.training.arguments['Y'], rows.metadata)}"
    elif rows.metadata.output == "linear":
        yield f"Target: {dataset.target}, a number; the loss is of its standardised values"
    else:
        yield f"Target: {dataset.target}, a number"
    yield f"Features: {listed(dataset.columns, most=12)}"
    yield from dataset.notes
    if holdout.is_sorted_by_class(rows.training, rows.metadata):
        yield "The rows are sorted by class, and batches take them in order: add --shuffle."


def _show_checkpoint(checkpoint: Checkpoint, total: int, to: Outputs) -> None:
    if checkpoint.iteration % run.PRINT_EVERY == 0:
        to.say(f"Loss after iteration {checkpoint.iteration}: {checkpoint.loss:.6f}")
    if checkpoint.seconds > _PROGRESS_SECONDS and 1 < checkpoint.steps < total:
        left = duration(checkpoint.seconds * (total / checkpoint.steps - 1))
        subject = f"{checkpoint.steps / total:.0%} of {total:,} steps, about {left} to go"
        to.progress(Event(Stage.TRAINING, subject))


def _show_summary(trained: run.Trained, rows: holdout.Split, say: Callable[[str], None]) -> None:
    steps = rows.training.steps
    first, loss = trained.first_step_seconds, trained.curve[steps]
    pace = ""
    if steps > 1:
        each = duration((trained.seconds - first) / (steps - 1))
        pace = f" ({duration(first)} for the first step, with any compiling; then {each} a step)"
    say(f"Final loss: {loss:.6f}")
    say(f"Training time: {duration(trained.seconds)}{pace}")
    own, held = trained.score, trained.held_out
    if rows.metadata.classes:
        say(f"Accuracy: {own.accuracy:.2%} of the training rows")
        if held:
            say(f"Held-out accuracy: {held.accuracy:.2%} of {counted(len(held.truth), 'row')}")
    else:
        say(f"RMS error: {own.rms_error:.4g} on the training rows (R² {own.r_squared:.4f})")
        if held:
            place = f"on {counted(len(held.truth), 'row')} (R² {held.r_squared:.4f})"
            say(f"Held-out RMS error: {held.rms_error:.4g} {place}")
    if loss > trained.curve[0]:
        say(f"The loss rose from {trained.curve[0]:.6f}, so it may be diverging: lower --lr.")
