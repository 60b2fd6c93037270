"""The causes that a profile's measurements support, each with its evidence and its remedy."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from harness.profiling.records import Line, Profile, Widening, file_name
from harness.prose import counted, listed
from harness.report.units import duration, figure, size

_MOST_SENTENCES = 2
_MATERIAL = 0.2
"""The least share of the time that is worth a sentence."""

# A line that takes less than this each time it runs is mostly the interpreter and NumPy's set-up.
_BRIEF_SECONDS = 15e-6
_LOOP_RUNS = 40
_SMALL_BYTES, _LARGE_BYTES = 32 << 10, 1 << 20
_FAR_FROM_CEILING = 10


class Cause(NamedTuple):
    name: str
    share: float
    """Of the time, as far as it was measured. It decides the order."""
    sentence: str


def causes(profile: Profile) -> list[Cause]:
    """The weightiest first."""
    # The compiler's own time and memory would mislead the other rules.
    rules = [_compiling, _threads] if _compiling(profile) else _RULES
    found = sorted(filter(None, (rule(profile) for rule in rules)), key=lambda c: -c.share)
    return found[:_MOST_SENTENCES]


def threads_cost(profile: Profile) -> float:
    """The share of the time that one thread would save, or 0 if that is little."""
    saved = 1 - profile.one_thread / profile.seconds if profile.one_thread else 0.0
    return saved if saved >= _MATERIAL else 0.0


def place(line: Line | Widening) -> str:
    return f"{file_name(line.file)}:{line.number}"


def _share(lines: Iterable[Line]) -> float:
    return sum(line.share for line in lines)


def _share_in(profile: Profile, functions: list[str]) -> float:
    """Of the lines that name these compiled functions. With no lines, they are all that ran."""
    callers = (line for line in profile.lines if any(name in line.source for name in functions))
    return _share(callers) if profile.lines else 1.0


def _brief(profile: Profile) -> list[Line]:
    return [n for n in profile.lines if n.share * profile.seconds < _BRIEF_SECONDS * n.runs]


def _compiling(profile: Profile) -> Cause | None:
    compiled = profile.compiled
    if compiled.compiling < _MATERIAL:
        return None
    what = f"compiles {listed(compiled.again)}" if compiled.again else "compiles or loads code"
    return Cause(
        "compiled again",
        compiled.compiling,
        f"Numba {what} again in each call, which takes {compiled.compiling:.0%} of the time. "
        "Apply @njit once, at the top level of the file, and pass in what changes as arguments.",
    )


def _object_mode(profile: Profile) -> Cause | None:
    if not (names := profile.compiled.object_mode):
        return None
    return Cause(
        "object mode",
        _share_in(profile, names),
        f"Numba runs all or part of {listed(names)} in object mode, at the interpreter's speed. "
        "Use @njit without forceobj or objmode, and its errors will show what it cannot compile.",
    )


def _scalar(profile: Profile) -> Cause | None:
    compiled = profile.compiled
    share = _share_in(profile, compiled.functions)
    busy = share > 0.5 and share * profile.seconds > _BRIEF_SECONDS
    if not (compiled.scalar and busy and (profile.headroom or 0) > _FAR_FROM_CEILING):
        return None
    return Cause(
        "no SIMD",
        share / 2,  # Not every loop could use it.
        f"Numba vectorised no arithmetic in {listed(compiled.functions)}. SIMD needs an inner loop "
        "along contiguous memory with no call such as exp in it, and for a sum "
        'fastmath={"reassoc"}.',
    )


def _python_loop(profile: Profile) -> Cause | None:
    looped = [line for line in _brief(profile) if line.runs >= _LOOP_RUNS]
    if (share := _share(looped)) < _MATERIAL:
        return None
    line = looped[0]
    return Cause(
        "Python loop",
        share,
        f"A Python loop takes {share:.0%} of the time: {place(line)} runs {line.runs:,.0f} times a "
        f"{profile.unit}, for {duration(line.share * profile.seconds / line.runs)} each. "
        "Work on whole arrays with NumPy, or compile the loop with numba.njit.",
    )


def _small_arrays(profile: Profile) -> Cause | None:
    brief = [line for line in _brief(profile) if line.runs < _LOOP_RUNS]
    small = max([profile.data, *(line.largest for line in brief)]) < _SMALL_BYTES
    runs, share = sum(line.runs for line in brief), _share(brief)
    if not (small and runs >= 1 and share > 0.5 and (profile.headroom or 0) > _FAR_FROM_CEILING):
        return None
    # One line of some microseconds may be compiled code that is hard at work.
    if brief[0].share > 0.8 and brief[0].share * profile.seconds > _BRIEF_SECONDS / 5:
        return None
    return Cause(
        "small arrays",
        share,
        f"The arrays are small ({size(profile.data)}), so the time is overhead: "
        f"{counted(round(runs), 'line')} a {profile.unit}, at "
        f"{duration(share * profile.seconds / runs)} each. "
        "Give each call more data, or compile it whole with numba.njit.",
    )


def _temporaries(profile: Profile) -> Cause | None:
    bound = max(_LARGE_BYTES, 4 * profile.data)
    if large := [n for n in profile.lines if n.largest > bound and n.share >= _MATERIAL]:
        line = large[0]
        return Cause(
            "large temporary",
            line.share,
            f"{place(line)} makes a large temporary: {size(line.largest)} at once, where the "
            f"arguments and the result have {size(profile.data)}. "
            "Use a product or np.einsum in place of broadcasting, or work in blocks.",
        )
    lines = [line for line in profile.lines if line.largest > _LARGE_BYTES]
    total = sum(line.allocated or 0 for line in lines)
    if total > 2 * profile.data and _share(lines) > 0.5:
        return Cause(
            "temporaries",
            _share(lines) / 2,  # Those lines do the arithmetic too.
            f"Temporaries take {size(total)} a {profile.unit}, {figure(total / profile.data)} "
            "times the arguments and the result. Reuse arrays with out= and +=, or fuse the "
            "steps in one numba.njit loop.",
        )
    return None


def _float64(profile: Profile) -> Cause | None:
    share = _share(line for line in profile.lines if line.float64)
    remedy = "Unless you need the digits, give dtype= to np.zeros and its like"
    if (first := profile.widening) and share >= _MATERIAL:
        return Cause(
            "float64",
            share,
            f"The arguments are float32, but {first.name or 'the value'} at {place(first)} is "
            f"float64, and lines with such arrays take {share:.0%} of the time. "
            f"{remedy}, and use Python floats for NumPy's float64 scalars.",
        )
    if names := profile.compiled.float64:
        return Cause(
            "float64",
            0.0,
            f"The arguments are float32, but Numba found a float64 array in {listed(names)}. "
            f"{remedy}.",
        )
    return None


def _threads(profile: Profile) -> Cause | None:
    threads, alone = profile.threads, profile.one_thread
    if usual := profile.all_threads:
        return Cause(
            "threads",
            1 - profile.seconds / usual,
            f"Its threads fight other work on this machine for the cores: with them a "
            f"{profile.unit} took {duration(usual)}. So these figures are for --threads 1.",
        )
    if alone and (lost := threads_cost(profile)):
        return Cause(
            "threads",
            lost,
            f"Its threads fight: with --threads 1 a {profile.unit} takes {duration(alone)}, not "
            f"{duration(profile.seconds)}. Use fewer threads, or give each more work at a time.",
        )
    in_turn = threads.others > 0.5 and threads.busy + threads.waiting < 1.25
    if threads.started > 1 and profile.cores > 1 and in_turn:
        return Cause(
            "threads",
            1 - 1 / min(threads.started, profile.cores),
            f"Its {threads.started} Python threads take turns: together they keep "
            f"{threads.busy:.1f} of {profile.cores} cores busy, as when they wait for the GIL or "
            "a lock. Give them large NumPy calls, or a numba.njit(nogil=True) function.",
        )
    return None


_RULES: list[Callable[[Profile], Cause | None]] = [
    _object_mode,
    _scalar,
    _python_loop,
    _small_arrays,
    _temporaries,
    _float64,
    _threads,
]
