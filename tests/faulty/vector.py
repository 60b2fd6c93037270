"""A right plugin for `vector`. Every other test plugin for it is a small edit of this one."""

import numpy as np

np.seterr(all="ignore")


def dot(a, b):
    return a @ b


def exp(v):
    return np.exp(v)


def log(v):
    return np.log(v)


def abs(v):
    return np.abs(v)


def maximum(v, c):
    return np.maximum(v, c)


def square(v):
    return v * v


def reciprocal(v):
    return 1 / v
