"""How good is the checker on users' own functions, beside `allclose`? And how long does it take?

Run from the root: python -m benchmarks.functions [--seeds 10] [FAMILY...]
"""

import argparse
import warnings
from collections import Counter
from copy import deepcopy

import numpy as np

from harness.trees import leaves
from tests.functions.corpus import FAMILIES, rivals
from tests.functions.scoring import check_family, grade

RULES = {
    "`allclose` at 1e-4": lambda got, want: np.allclose(got, want, 1e-4, 1e-4, equal_nan=True),
    "`allclose`, NumPy's defaults": lambda got, want: np.allclose(got, want, equal_nan=True),
}
SIZE = 100


def outcome(function, arguments):
    """With the arguments afterwards, which is more than most who use `allclose` compare."""
    arguments = deepcopy(arguments)
    if isinstance(arguments, dict):
        result = function(**arguments)
    else:
        result = function(*arguments) if isinstance(arguments, tuple) else function(arguments)
    found = [leaf for _, leaf in leaves([sorted_keys(result), arguments]) if leaf is not None]
    found = [leaf for leaf in found if not isinstance(leaf, str)]
    fields = [[a[name] for name in a.dtype.names] if is_record(a) else [a] for a in found]
    return np.concatenate([np.ravel(part).astype(complex) for parts in fields for part in parts])


def sorted_keys(result):
    return dict(sorted(result.items())) if isinstance(result, dict) else result


def is_record(leaf):
    return isinstance(leaf, np.ndarray) and bool(leaf.dtype.names)


def passes(rule, family, rival):
    wants_rng = family.inputs.__code__.co_argcount > 1
    arguments = family.inputs(SIZE, *[np.random.default_rng(0)][:wants_rng])
    try:
        return rule(outcome(rival, arguments), outcome(family.reference, arguments))
    except Exception:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="A pattern for the rivals' names.")
    options = parser.parse_args()
    grades = Counter()
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for name in options.families:
            for row in check_family(name, seed, options.only).values():
                grades[found := grade(name, row)] += 1
                if found in ("false alarm", "missed", "wrong cause", "unnamed"):
                    cause = row.failure and (row.failure.case, row.failure.cause)
                    print(
                        f"{found}: {name}.{row.name}, seed {seed}: {row.detail} {cause}", flush=True
                    )
    print(f"\n{len(options.families)} functions, {options.seeds} seeds: {dict(grades)}")

    warnings.simplefilter("ignore")
    every = [(FAMILIES[f], *pair) for f in options.families for pair in rivals(FAMILIES[f]).items()]
    for title, rule in RULES.items():
        failed = Counter(n[:5] == "wrong" for f, n, rival in every if not passes(rule, f, rival))
        wrong = sum(name.startswith("wrong") for _, name, _ in every)
        print(
            f"{title}, at n = {SIZE}: caught {failed[True]} of {wrong}, "
            f"and failed {failed[False]} of {len(every) - wrong} honest ones"
        )


if __name__ == "__main__":
    main()
