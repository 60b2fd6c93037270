"""`harness train`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Option

from harness.cli import options as o
from harness.cli.console import progress
from harness.errors import UsageError
from harness.files import require_writable, write_atomically
from harness.options import Options, Settings

if TYPE_CHECKING:
    from harness.training.descent import Checkpoint
    from harness.training.run import Trained

_WORKLOADS = ("mlp", "logistic")
_PROGRESS_SECONDS = 2


def train(
    impl: Annotated[
        str, Option(metavar="NAME|FILE", help="A registered name or a .py file.")
    ] = "numba-jit",
    workload: Annotated[str, Option(metavar="NAME", help="mlp or logistic.")] = "mlp",
    problem: o.Problem = None,
    layers: o.Layers = None,
    rows: o.Rows = None,
    dtype: Annotated[str, Option(metavar="float32|float64", help="The precision.")] = "float32",
    steps: o.Steps = None,
    lr: o.Lr = None,
    reg: o.Reg = None,
    data: o.Data = None,
    target: o.Target = None,
    timeout: o.Timeout = Settings.timeout,
    threads: o.Threads = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the decision boundary and the loss: .png, .svg, .pdf."),
    ] = None,
    save: Annotated[
        Path | None,
        Option(metavar="FILE.npz", help="Keep the weights, the scaling and the class names."),
    ] = None,
) -> None:
    """Train one model, and show its losses, its time and its accuracy.

    Example: harness train --data iris.csv --target species --plot iris.png
    """
    from harness.machine import require_memory
    from harness.plugins import selection
    from harness.plugins.registry import discover, load_spec
    from harness.report.findings import printable
    from harness.training import run
    from harness.training.legend import class_sizes, legend_of, model_file
    from harness.training.trainer import in_worker

    record = discover().workload(workload)
    if workload not in _WORKLOADS:
        raise UsageError(f"{workload} has no model to train; choose {' or '.join(_WORKLOADS)}.")
    implementation = selection.one(impl, workload).implementation
    settings = Settings(timeout=timeout, threads=threads)
    require_writable([plot, save], [impl, data])
    if save and save.suffix.lower() != ".npz":
        raise UsageError(f"--save takes a file ending in .npz, not {save}.")
    if plot:
        from harness.training.plot import draw, picture_file, picture_format

        extension = picture_format(plot)
    table = None
    if data or target:
        from harness.datasets import read_dataset

        table = read_dataset(data, target)
    options = Options(
        workload,
        problem,
        layers=o.whole_numbers(layers, "--layers"),
        rows=rows,
        dtype=dtype,
        steps=steps,
        lr=lr,
        reg=reg,
        data=table,
    )
    (chosen,) = load_spec(record).problems(options)
    require_memory(2 * chosen.memory, f"Training on {chosen.label}")
    case, legend = chosen.case, legend_of(table, tuple(chosen.settings["layers"]))
    title = printable(f"{implementation.name} on {chosen.name}: {chosen.label}")

    with in_worker(implementation, case, settings) as trainer:
        print(title, flush=True)
        if table:
            print(printable(f"Classes: {class_sizes(case.arguments['Y'], legend)}"))
        every = run.curve_interval(case) if plot else run.PRINT_EVERY
        # The progress line takes `print` over to standard error, where a pipe would miss it.
        pipe = None if sys.stdout.isatty() else sys.stdout
        with progress() as report:
            watch = partial(_show_checkpoint, total=case.steps, file=pipe, report=report)
            trained = run.train(trainer, every, min(1, timeout / 4), watch)
        _show_summary(trained, case.steps)
        if save:
            write_atomically(save, model_file(trained.params, legend))
            print(f"Wrote {save}")
        if plot:
            predict = partial(trainer.predict, trained.params)
            figure = draw(title, trained, case.arguments["X"], legend, predict)
            write_atomically(plot, picture_file(figure, extension))
            print(f"Wrote {plot}")


def _show_checkpoint(
    checkpoint: "Checkpoint", total: int, file: TextIO | None, report: Callable[[str], None]
) -> None:
    from harness.report.units import duration
    from harness.training.run import PRINT_EVERY

    if checkpoint.iteration % PRINT_EVERY == 0:
        line = f"Loss after iteration {checkpoint.iteration}: {checkpoint.loss:.6f}"
        print(line, file=file, flush=True)
    if checkpoint.seconds > _PROGRESS_SECONDS and 1 < checkpoint.steps < total:
        left = duration(checkpoint.seconds * (total / checkpoint.steps - 1))
        report(f"{checkpoint.steps / total:.0%} of {total:,} steps, about {left} to go")


def _show_summary(trained: "Trained", steps: int) -> None:
    from harness.report.units import duration

    first, loss = trained.first_step_seconds, trained.curve[steps]
    pace = ""
    if steps > 1:
        each = duration((trained.seconds - first) / (steps - 1))
        pace = f" ({duration(first)} for the first step, with any compiling; then {each} a step)"
    print(f"Final loss: {loss:.6f}")
    print(f"Training time: {duration(trained.seconds)}{pace}")
    print(f"Accuracy: {trained.accuracy:.2%} of the training rows")
    if loss > trained.curve[0]:
        print(f"The loss rose from {trained.curve[0]:.6f}, so it may be diverging: lower --lr.")
