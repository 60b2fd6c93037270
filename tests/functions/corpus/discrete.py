"""Integers, booleans, thresholds, ties and lengths that depend on the data."""

import math
from collections import Counter

import numpy as np


class CountAbove:
    def inputs(n, rng):
        return rng.integers(0, 10, n).astype(float), 5.0

    def reference(x, limit):
        return sum(1 for value in x if value > limit)

    def honest_numpy(x, limit):
        return np.count_nonzero(x > limit)

    def wrong_inclusive(x, limit):
        return np.count_nonzero(x >= limit)


class Inside32:
    def inputs(n, rng):
        return rng.random(n, np.float32), rng.random(n, np.float32), 0.9

    def reference(x, y, radius):
        return np.sqrt(x * x + y * y) < radius

    def honest_squared(x, y, radius):
        return x * x + y * y < radius * radius

    def wrong_radius(x, y, radius):
        return x * x + y * y < radius

    def wrong_integers(x, y, radius):
        return (np.hypot(x, y) < radius).astype(np.uint8)


class Selected32:
    def inputs(n, rng):
        return rng.random(10 * n, np.float32), rng.random(10 * n, np.float32)

    def reference(x, y):
        return x[np.sqrt(x * x + y * y) < 0.9]

    def honest_squared(x, y):
        return x[(x / 0.9) ** 2 + (y / 0.9) ** 2 < 1]

    def wrong_loses_last(x, y):
        """lacks 1 value at its end"""
        return x[np.sqrt(x * x + y * y) < 0.9][:-1]


class Nearest32:
    def inputs(n, rng):
        return rng.normal(size=(n, 4)).astype("f4"), rng.normal(size=(8, 4)).astype("f4")

    def reference(points, centres):
        return ((points[:, None] - centres) ** 2).sum(axis=-1).argmin(axis=1)

    def honest_expanded(points, centres):
        return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1).astype(np.int32)

    def wrong_manhattan(points, centres):
        return np.abs(points[:, None] - centres).sum(axis=-1).argmin(axis=1)


class Histogram:
    def inputs(n, rng):
        return rng.random(n), 10

    def reference(x, bins):
        return np.histogram(x, bins, (0, 1))[0]

    def honest_bincount(x, bins):
        return np.bincount((x * bins).astype(int), minlength=bins)

    def wrong_narrow_counts(x, bins):
        """wraps round at 8 bits"""
        return np.bincount((x * bins).astype(int), minlength=bins).astype(np.uint8)

    def wrong_short(x, bins):
        return np.bincount((x * bins).astype(int))


class SumOfSquares:
    def inputs(n, rng):
        return rng.integers(0, 1000, n, np.int32)

    def reference(x):
        return sum(value * value for value in x.tolist())

    def honest_wide(x):
        return np.dot(x.astype(np.int64), x)

    def wrong_int32(x):
        """integer overflow.* right with n up to"""
        return np.dot(x, x)

    def wrong_float(x):
        return np.dot(x.astype(float), x)


class Blend:
    def inputs(n, rng):
        return rng.integers(0, 256, (2, n, 3), np.uint8)

    def reference(images):
        return ((images[0].astype(int) + images[1]) // 2).astype(np.uint8)

    def honest_bits(images):
        a, b = images
        return (a & b) + ((a ^ b) >> 1)

    def wrong_wraps(images):
        """integer overflow: it is right with images as int64"""
        return (images[0] + images[1]) // 2


class Gradient:
    def inputs(n, rng):
        return rng.integers(0, 256, (n + 2, 9))

    def reference(image):
        return (image[2:] / 3 + image[:-2] / 3) - 2 * image[1:-1] / 3

    def lossy_exact(image):
        return (image[2:] + image[:-2] - 2 * image[1:-1]) / 3

    def wrong_floor(image):
        """rounded down to whole numbers"""
        return ((image[2:] + image[:-2] - 2 * image[1:-1]) // 3).astype(float)

    def wrong_float32(image):
        """float32"""
        return (image[2:] + image[:-2] - 2 * image[1:-1]).astype(np.float32) / 3


class Ranks:
    def inputs(n, rng):
        return rng.integers(0, 20, n)

    def reference(x):
        return sorted(range(len(x)), key=x.tolist().__getitem__)

    def honest_stable(x):
        return np.argsort(x, kind="stable")

    def wrong_ties(x):
        """right values, in another order"""
        return len(x) - 1 - np.argsort(x[::-1], kind="stable")


class Peaks:
    def inputs(n, rng):
        return np.round(rng.normal(size=n + 2) * 2)

    def reference(x):
        return [i for i in range(1, len(x) - 1) if x[i - 1] < x[i] >= x[i + 1]]

    def honest_numpy(x):
        return np.flatnonzero((x[:-2] < x[1:-1]) & (x[1:-1] >= x[2:])) + 1

    def wrong_plateaus(x):
        return np.flatnonzero((x[:-2] < x[1:-1]) & (x[1:-1] > x[2:])) + 1

    def wrong_index(x):
        """off by a constant, -1"""
        return np.flatnonzero((x[:-2] < x[1:-1]) & (x[1:-1] >= x[2:]))


class Primes:
    def inputs(n):
        return (n,)

    def reference(n):
        return [k for k in range(2, n + 1) if all(k % d for d in range(2, math.isqrt(k) + 1))]

    def honest_sieve(n):
        prime = np.arange(n + 1) > 1
        for d in range(2, math.isqrt(n) + 1):
            prime[d * d :: d] = False
        return np.flatnonzero(prime)

    def wrong_squares(n):
        prime = np.arange(n + 1) > 1
        for d in range(2, math.isqrt(n)):
            prime[d * d :: d] = False
        return np.flatnonzero(prime)


class Fibonacci:
    def inputs(n):
        return n

    def reference(n):
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        return a

    def honest_doubling(n):
        a, b = 0, 1
        for bit in bin(n)[2:]:
            a, b = a * (2 * b - a), a * a + b * b
            if bit == "1":
                a, b = b, a + b
        return a

    def wrong_int64(n):
        """wraps round at 64 bits; it is right with n up to 92, and fails from 93"""
        return np.linalg.matrix_power(np.array([[1, 1], [1, 0]]), n)[0, 1]

    def wrong_binet(n):
        """right with n up to 70, and fails from 71"""
        return round(((1 + 5**0.5) / 2) ** min(n, 1400) / 5**0.5)


class Words:
    def inputs(n, rng):
        return "".join(rng.choice(list("ACGT"), n + 2)), 2

    def reference(text, k):
        counts = {}
        for start in range(len(text) - k + 1):
            counts[text[start : start + k]] = counts.get(text[start : start + k], 0) + 1
        return counts

    def honest_counter(text, k):
        return Counter(map("".join, zip(*(text[i:] for i in range(k)), strict=False)))

    def wrong_overlaps(text, k):
        return {word: text.count(word) for word in Words.reference(text, k)}


class GroupSums:
    def inputs(n, rng):
        return rng.integers(0, 7, n), rng.normal(size=n), np.zeros(7)

    def reference(groups, values, sums):
        np.add.at(sums, groups, values)

    def honest_bincount(groups, values, sums):
        sums += np.bincount(groups, values, len(sums))

    def wrong_buffered(groups, values, sums):
        sums[groups] += values


class SortedList:
    def inputs(n, rng):
        return rng.random(n).tolist()

    def reference(values):
        values.sort()

    def honest_numpy(values):
        values[:] = np.sort(values).tolist()

    def wrong_copy(values):
        """right values, in another order|leaves values as it was"""
        sorted(values)
