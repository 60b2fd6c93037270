"""Work in place, output arguments, many steps and chaos."""

import numpy as np


class Heat:
    def inputs(n, rng):
        grid = np.zeros((n + 2, n + 2))
        grid[0] = 100
        return grid, 10

    def reference(grid, steps):
        for _ in range(steps):
            around = grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2]
            grid[1:-1, 1:-1] += 0.2 * (around - 4 * grid[1:-1, 1:-1])

    def honest_regrouped(grid, steps):
        for _ in range(steps):
            around = grid[1:-1, 2:] + grid[1:-1, :-2] + grid[2:, 1:-1] + grid[:-2, 1:-1]
            grid[1:-1, 1:-1] = 0.2 * grid[1:-1, 1:-1] + 0.2 * around
        return grid

    def wrong_step_short(grid, steps):
        """only in the first 11 rows"""
        Heat.reference(grid, steps - 1)

    def wrong_on_a_copy(grid, steps):
        """leaves grid as it was"""
        Heat.reference(grid.copy(), steps)


class Blur:
    def inputs(n, rng):
        return rng.random((n + 2, n + 2))

    def reference(image):
        padded = np.pad(image, 1, mode="edge")
        return (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]) / 4

    def honest_clipped(image):
        index = np.arange(len(image))
        up, down = np.maximum(index - 1, 0), np.minimum(index + 1, len(image) - 1)
        return 0.25 * (image[up] + image[:, up] + image[down] + image[:, down])

    def wrong_wraps(image):
        """only at its edge, 1 value deep"""
        return sum(np.roll(image, step, axis) for step in (1, -1) for axis in (0, 1)) / 4


class IntoOutput:
    def inputs(n, rng):
        return rng.normal(size=(n, 4)), np.empty(n)

    def reference(x, out):
        out[:] = np.maximum(x.sum(axis=1), 0)

    def honest_einsum(x, out):
        np.maximum(np.einsum("ij->i", x), 0, out=out)

    def wrong_accumulates(x, out):
        """adds to what out held"""
        out += np.maximum(x.sum(axis=1), 0)

    def wrong_skips_zeros(x, out):
        """leaves part of out unwritten"""
        sums = x.sum(axis=1)
        out[sums > 0] = sums[sums > 0]

    def wrong_first_block(x, out):
        """past the first 1,024; it is right with n up to 1,024, and fails from 1,025"""
        out[:1024] = np.maximum(x[:1024].sum(axis=1), 0)


class Differences:
    def inputs(n, rng):
        return rng.normal(size=n + 2)

    def reference(y):
        return np.gradient(y)

    def honest_slices(y):
        return np.r_[y[1] - y[0], 0.5 * (y[2:] - y[:-2]), y[-1] - y[-2]]

    def wrong_last(y):
        """only in the last value"""
        return np.r_[y[1] - y[0], 0.5 * (y[2:] - y[:-2]), 0]


class Smoothing:
    def inputs(n, rng):
        return rng.normal(size=n).astype(np.float32), 0.1

    def reference(x, alpha):
        smooth, level = np.empty_like(x), x[0]
        for i, value in enumerate(x):
            smooth[i] = level = alpha * value + (1 - alpha) * level
        return smooth

    def honest_in_float64(x, alpha):
        smooth, level = [], float(x[0])
        for value in x.tolist():
            level += alpha * (value - level)
            smooth.append(level)
        return np.array(smooth)

    def wrong_start(x, alpha):
        r"""only in the first (\d+ values|values, up to)"""
        return Smoothing.reference(np.r_[np.float32(0), x], alpha)[1:]


class Escape:
    def inputs(n, rng):
        return rng.uniform(-2, 0.5, n) + 1j * rng.uniform(-1.2, 1.2, n), 200

    def reference(c, limit):
        z, counts = np.zeros_like(c), np.zeros(len(c), int)
        for _ in range(limit):
            alive = np.abs(z) <= 2
            z[alive] = z[alive] ** 2 + c[alive]
            counts += alive
        return counts

    def honest_parts(c, limit):
        x, y, counts = np.zeros_like(c.real), np.zeros_like(c.real), np.zeros(len(c), int)
        for _ in range(limit):
            alive = x * x + y * y <= 4
            new_x, new_y = (x + y) * (x - y) + c.real, 2 * x * y + c.imag
            x, y = np.where(alive, new_x, x), np.where(alive, new_y, y)
            counts += alive
        return counts

    def wrong_one_fewer(c, limit):
        """off by a constant, -1"""
        return Escape.reference(c, limit) - 1

    def wrong_complex64(c, limit):
        return Escape.reference(c.astype(np.complex64), limit)


class Escape32:
    def inputs(n, rng):
        c, limit = Escape.inputs(n, rng)
        return c.astype(np.complex64), limit

    reference = Escape.reference
    honest_parts = Escape.honest_parts

    def wrong_limit(c, limit):
        return Escape.reference(c, limit - 1)


class LogisticMap:
    def inputs(n, rng):
        return rng.uniform(0.1, 0.9, n), 3.9, 500

    def reference(x, r, steps):
        for _ in range(steps):
            x = r * x * (1 - x)
        return x

    def honest_expanded(x, r, steps):
        for _ in range(steps):
            x = r * (x - x * x)
        return x

    def wrong_rate(x, r, steps):
        return LogisticMap.reference(x, r - 1e-6, steps)


class Lorenz:
    def inputs(n, rng):
        return rng.normal(size=3), n, 0.01

    def reference(start, steps, dt):
        (x, y, z), path = start.tolist(), []
        for _ in range(steps):
            dx, dy, dz = 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z
            x, y, z = x + dt * dx, y + dt * dy, z + dt * dz
            path.append((x, y, z))
        return np.array(path)

    def honest_regrouped(start, steps, dt):
        (x, y, z), path = start.tolist(), []
        for _ in range(steps):
            dx, dy, dz = 10 * y - 10 * x, 28 * x - x * z - y, x * y - 8 * z / 3
            x, y, z = x + dx * dt, y + dy * dt, z + dz * dt
            path.append([x, y, z])
        return path

    def wrong_in_sequence(start, steps, dt):
        (x, y, z), path = start.tolist(), []
        for _ in range(steps):
            x += dt * 10 * (y - x)
            y += dt * (x * (28 - z) - y)
            z += dt * (x * y - 8 / 3 * z)
            path.append((x, y, z))
        return path


class Gravity:
    def inputs(n, rng):
        return rng.normal(size=(n, 3)), rng.normal(size=(n, 3)), rng.random(n), 0.01

    def reference(position, velocity, mass, dt):
        apart = position - position[:, None]
        pull = mass / ((apart**2).sum(axis=-1) + 0.01) ** 1.5
        velocity += dt * (apart * pull[..., None]).sum(axis=1)
        position += dt * velocity

    def lossy_matmul(position, velocity, mass, dt):
        pull = mass / (((position - position[:, None]) ** 2).sum(axis=-1) + 0.01) ** 1.5
        velocity += dt * (pull @ position - pull.sum(axis=1)[:, None] * position)
        position += dt * velocity

    def wrong_order(position, velocity, mass, dt):
        before = velocity.copy()
        start = position.copy()
        Gravity.reference(position, velocity, mass, dt)
        position[:] = start + dt * before


class Decay:
    def inputs(n, rng):
        return rng.normal(size=n), 0.5, 0.001

    def reference(x, duration, dt):
        for _ in range(int(duration / dt)):
            x = x - dt * x
        return x

    def honest_power(x, duration, dt):
        return x * (1 - dt) ** int(duration / dt)

    def wrong_exact(x, duration, dt):
        """1.0003 times"""
        return x * np.exp(-duration)


class Bounds:
    def inputs(n):
        return -2.0, 1.0, np.zeros((n, n), int)

    def reference(left, right, image):
        steps = np.arange(len(image))
        c = left + steps * ((right - left) / len(image)) + 1j * (steps[:, None] / len(image) - 1)
        image[:] = Escape.reference(c.ravel(), 100).reshape(image.shape)

    def honest_weighted(left, right, image):
        share = np.arange(len(image)) / len(image)
        c = left * (1 - share) + right * share + 1j * (share[:, None] - 1)
        image[:] = Escape.reference(c.ravel(), 100).reshape(image.shape)

    def wrong_endpoint(left, right, image):
        Bounds.reference(left, right + (right - left) / max(1, len(image) - 1), image)


class Newton:
    def inputs(n, rng):
        return rng.uniform(0.1, 100, n)

    def reference(a):
        return np.sqrt(a)

    def honest_converged(a):
        x = a
        for _ in range(12):
            x = (x + a / x) / 2
        return x

    def wrong_stops_early(a):
        x = a
        for _ in range(7):
            x = (x + a / x) / 2
        return x

    def wrong_remembers(a, seen={}):  # noqa: B006
        """reuses a from an earlier call"""
        return seen.setdefault(a.shape, np.sqrt(a)).copy()
