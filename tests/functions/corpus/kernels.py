"""Rewrites in Numba."""

import numpy as np
from numba import njit, prange, vectorize


class Dot:
    def inputs(n, rng):
        return rng.normal(size=n), rng.normal(size=n)

    def reference(a, b):
        return a @ b

    @njit(parallel=True, fastmath=True)
    def honest_reduction(a, b):
        total = 0.0
        for i in prange(len(a)):
            total += a[i] * b[i]
        return total

    @njit(parallel=True)
    def wrong_race(a, b):
        """a race"""
        total = np.zeros(2)
        for i in prange(len(a)):
            total[i % 2] += a[i] * b[i]
        return total[0] + total[1]

    @njit
    def wrong_float32_total(a, b):
        """float32"""
        total = np.float32(0)
        for i in range(len(a)):
            total += np.float32(a[i] * b[i])
        return total


class Haversine:
    def inputs(n, rng):
        return rng.uniform(-1.5, 1.5, n), rng.uniform(-3, 3, n)

    def reference(lat, lon):
        return 2 * np.arcsin(np.sqrt(np.sin(lat / 2) ** 2 + np.cos(lat) * np.sin(lon / 2) ** 2))

    @vectorize
    def lossy_cosines(lat, lon):
        return np.arccos(np.cos(lat) * np.cos(lon))

    @vectorize
    def wrong_plane(lat, lon):
        return np.hypot(lat, lon)


class Particles:
    def inputs(n, rng):
        particles = np.zeros(n, [("x", "f8"), ("v", "f8"), ("hits", "i4")])
        particles["x"], particles["v"] = rng.random(n), rng.normal(size=n)
        return particles, 0.3

    def reference(particles, dt):
        particles["x"] += dt * particles["v"]
        particles["hits"] += particles["x"] > 1

    @njit(fastmath=True)
    def honest_loop(particles, dt):
        for particle in particles:
            particle.x += dt * particle.v
            particle.hits += particle.x > 1

    @njit
    def wrong_tests_first(particles, dt):
        r"""\['hits'\] is always 0"""
        for particle in particles:
            particle.hits += particle.x > 1
            particle.x += dt * particle.v
