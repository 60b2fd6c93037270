"""Sums, windows, distances and linear algebra."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


class Sum32:
    def inputs(n, rng):
        return rng.random(n, np.float32)

    def reference(x):
        return x.sum()

    def honest_running(x):
        return np.cumsum(x)[-1]

    def honest_wide(x):
        return float(x.sum(dtype=np.float64))

    def wrong_drops_last(x):
        return x[:-1].sum()

    def wrong_in_float16(x):
        """float16"""
        return x.astype(np.float16).astype(np.float32).sum()


class Variance:
    def inputs(n, rng):
        return rng.normal(100, 1, n)

    def reference(x):
        return x.var()

    def honest_dot(x):
        d = x - x.mean()
        return d @ d / len(x)

    def lossy_one_pass(x):
        return (x * x).mean() - x.mean() ** 2

    def wrong_bessel(x):
        r"""len\(x\) / \(len\(x\) - 1\) times"""
        return x.var(ddof=min(1, len(x) - 1))


class ZScore:
    def inputs(n, rng, window=20):
        return rng.normal(size=n + window).cumsum(), window

    def reference(x, window):
        views = sliding_window_view(x, window)
        return (x[window - 1 :] - views.mean(axis=1)) / views.std(axis=1)

    def honest_by_hand(x, window):
        views = sliding_window_view(x, window)
        mean = views.sum(axis=1) / window
        deviations = views - mean[:, None]
        return deviations[:, -1] / np.sqrt(np.einsum("ij,ij->i", deviations, deviations) / window)

    def lossy_convolve(x, window):
        weights = np.full(window, 1 / window)
        mean, square = np.convolve(x, weights, "valid"), np.convolve(x * x, weights, "valid")
        return (x[window - 1 :] - mean) / np.sqrt(square - mean**2)

    def wrong_ddof(x, window):
        r"""0.97468 times .* sqrt\(\(window - 1\) / window\)"""
        views = sliding_window_view(x, window)
        return (x[window - 1 :] - views.mean(axis=1)) / views.std(axis=1, ddof=1)

    def wrong_epsilon(x, window):
        views = sliding_window_view(x, window)
        return (x[window - 1 :] - views.mean(axis=1)) / (views.std(axis=1) + 1e-9)


class MovingMean:
    def inputs(n, rng):
        return rng.normal(size=n + 8), 8

    def reference(x, window):
        return [sum(x[i : i + window]) / window for i in range(len(x) - window + 1)]

    def honest_convolve(x, window):
        return np.convolve(x, np.ones(window) / window, "valid")

    def lossy_cumsum(x, window):
        sums = np.cumsum(np.r_[0, x])
        return (sums[window:] - sums[:-window]) / window

    def wrong_short(x, window):
        """lacks 1 value at its start"""
        sums = np.cumsum(x)
        return sliding_window_view(x, window).mean(axis=1)[1 : len(sums)]

    def wrong_late(x, window):
        """shifted by one: each value comes one place too late"""
        return np.roll(sliding_window_view(x, window).mean(axis=1), 1)

    def wrong_sum(x, window):
        """8 times .* that is window"""
        return sliding_window_view(x, window).sum(axis=1)


class Distances:
    def inputs(n, rng):
        return rng.random((n, 3))

    def reference(points):
        return np.sqrt(((points[:, None] - points) ** 2).sum(axis=-1))

    def honest_norm(points):
        return np.linalg.norm(points[:, None] - points, axis=-1)

    def lossy_expanded(points):
        norms = (points**2).sum(axis=1)
        return np.sqrt(np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0))

    def wrong_squared(points):
        return ((points[:, None] - points) ** 2).sum(axis=-1)

    def wrong_in_float32(points):
        """float32 precision"""
        points = points.astype(np.float32)
        return np.linalg.norm(points[:, None] - points, axis=-1).astype(np.float64)


class Distances32:
    def inputs(n, rng):
        return rng.normal(size=(n, 5)).astype("f4"), rng.normal(size=(7, 5)).astype("f4")

    def reference(a, b):
        return ((a[:, None] - b) ** 2).sum(axis=-1)

    def lossy_expanded(a, b):
        return (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T

    def wrong_transposed(a, b):
        """transposed"""
        return ((b[:, None] - a) ** 2).sum(axis=-1)


class Softmax:
    def inputs(n, rng):
        return 3 * rng.normal(size=(n, 10)).astype(np.float32)

    def reference(z):
        e = np.exp(z - z.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    def honest_unshifted(z):
        return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)

    def honest_logs(z):
        return np.exp(z - np.logaddexp.reduce(z, axis=1, keepdims=True))

    def wrong_flushes_small(z):
        p = Softmax.reference(z)
        return np.where(p < 1e-7, np.float32(0), p)

    def wrong_changes_z(z):
        z -= z.max(axis=1, keepdims=True)
        return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)


class Matmul:
    def inputs(n, rng):
        return {"a": rng.normal(size=(n, n)), "b": rng.normal(size=(n, n))}

    def reference(a, b):
        return a @ b

    def honest_outer(b, a):
        return sum(np.outer(a[:, k], b[k]) for k in range(len(a)))

    def wrong_transposed(a, b):
        """transposed"""
        return b.T @ a.T

    def wrong_tiles(a, b):
        """rows past a multiple of 4|multiple of 4"""
        c, whole = np.zeros_like(a), len(a) // 4 * 4
        c[:whole] = a[:whole] @ b
        return c

    def wrong_rounded_inputs(a, b):
        """rounds its inputs to float32"""
        return a.astype("f4").astype("f8") @ b.astype("f4").astype("f8")


class Solve:
    def inputs(n, rng):
        a = rng.normal(size=(n, n))
        return a @ a.T + n * np.eye(n), rng.normal(size=n)

    def reference(a, b):
        assert np.array_equal(a, a.T)
        return np.linalg.solve(a, b)

    def honest_cholesky(a, b):
        lower = np.linalg.cholesky(a)
        return np.linalg.solve(lower.T, np.linalg.solve(lower, b))

    def honest_inverse(a, b):
        return np.linalg.inv(a) @ b

    def wrong_ridge(a, b):
        return np.linalg.solve(a + 1e-8 * np.eye(len(a)), b)


class Fourier:
    def inputs(n, rng):
        return rng.normal(size=n) + 1j * rng.normal(size=n)

    def reference(x):
        return np.fft.fft(x)

    def honest_by_inverse(x):
        return np.conj(np.fft.ifft(np.conj(x))) * len(x)

    def wrong_scaled(x):
        r"""sqrt\(1 / len\(x\)\) times"""
        return np.fft.fft(x, norm="ortho")

    def wrong_conjugate(x):
        """complex conjugate"""
        return np.conj(np.fft.fft(x))


class Convolution:
    def inputs(n, rng):
        return rng.normal(size=n), np.hanning(9)

    def reference(x, kernel):
        return np.convolve(x, kernel)

    def lossy_fft(x, kernel):
        size = len(x) + len(kernel) - 1
        return np.fft.irfft(np.fft.rfft(x, size) * np.fft.rfft(kernel, size), size)

    def wrong_reversed(x, kernel):
        """reverse order"""
        return np.convolve(x[::-1], kernel[::-1])


class Circles:
    def inputs(n, rng):
        return rng.uniform(1, 5, n)

    def reference(r):
        return np.pi * r**2, 2 * np.pi * r

    def honest_list(r):
        return [r * r * np.pi, (r + r) * np.pi]

    def wrong_short_pi(r):
        r"""\[0\] is 1 \+ 1.5e-08 times"""
        return 3.1415927 * r**2, 2 * np.pi * r

    def wrong_stray(r):
        r"""\[1\] is off by a constant, \+1e-09"""
        return np.pi * r**2, 2 * np.pi * r + 1e-9

    def wrong_sign(r):
        """wrong sign"""
        return np.pi * r**2, -2 * np.pi * r


class Half:
    def inputs(n, rng):
        return rng.normal(size=n).astype(np.float16), np.float16(1.7)

    def reference(x, slope):
        return x / (1 + np.exp(-slope * x))

    def honest_wide(x, slope):
        x = x.astype(np.float32)
        return (x / (1 + np.exp(-np.float32(slope) * x))).astype(np.float16)

    def wrong_no_slope(x, slope):
        return x / (1 + np.exp(-x))


class Statistics:
    def inputs(n, rng):
        return rng.normal(size=(n + 1, 4)), "mean"

    def reference(x, centre):
        middle = getattr(np, centre)(x, axis=0)
        return {"centre": middle, "spread": np.abs(x - middle).max(axis=0), "rows": len(x)}

    def honest_reordered(x, centre):
        middle = x.sum(axis=0) / len(x)
        spread = np.maximum(x.max(axis=0) - middle, middle - x.min(axis=0))
        return {"rows": np.int32(len(x)), "spread": spread, "centre": middle}

    def wrong_rows(x, centre):
        r"""\['rows'\] is off by a constant, -1"""
        return Statistics.reference(x, centre) | {"rows": len(x) - 1}

    def wrong_float_rows(x, centre):
        return Statistics.reference(x, centre) | {"rows": float(len(x))}


class Interpolation:
    def inputs(n, rng):
        knots = np.sort(rng.random(n + 2)).astype(np.float32)
        return knots, np.sin(6 * knots), rng.uniform(knots[0], knots[-1], 50).astype(np.float32)

    def reference(knots, values, at):
        assert np.all(np.diff(knots) >= 0)
        return np.interp(at, knots, values)

    def honest_searchsorted(knots, values, at):
        right = np.clip(np.searchsorted(knots, at), 1, len(knots) - 1)
        share = (at - knots[right - 1]) / (knots[right] - knots[right - 1])
        return values[right - 1] * (1 - share) + values[right] * share

    def wrong_nearest(knots, values, at):
        return values[np.clip(np.searchsorted(knots, at), 0, len(knots) - 1)]


class Series:
    def inputs(n):
        return n

    def reference(n):
        return 4 * sum((-1) ** k / (2 * k + 1) for k in range(n))

    def honest_numpy(n):
        k = np.arange(n)
        return 4 * np.sum(np.where(k % 2, -1.0, 1.0) / (2 * k + 1))

    def wrong_one_more(n):
        return Series.reference(n + 1)


class NanMean:
    def inputs(n, rng):
        x = rng.normal(size=(n, 6))
        x[rng.random(x.shape) < 0.2] = np.nan
        x[:, 0] = rng.normal(size=n)
        return x

    def reference(x):
        return np.nanmean(x, axis=1)

    def honest_masked(x):
        present = x == x
        return np.where(present, x, 0).sum(axis=1) / present.sum(axis=1)

    def wrong_plain(x):
        """only where it is NaN"""
        return x.mean(axis=1)
