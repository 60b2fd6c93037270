"""Which extra installs a GPU plugin's library. `harness list` asks, so keep it light."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version


def gpu_extra(plugin: str) -> str:
    """The plugin's extra for the CUDA that other packages use here, else for CUDA 12.

    CUDA 12 runs on more drivers and cards than 13.
    """
    builds, libraries = ["cupy-cuda13x", "cupy-cuda12x"], ["cuda-bindings", "cuda-toolkit"]
    # What the plugin itself runs on comes first: that must not be replaced.
    for package in builds + libraries if plugin == "cupy" else libraries + builds:
        with suppress(PackageNotFoundError):
            release = version(package)
            is_13 = package.endswith("13x") if package in builds else release.startswith("13.")
            return f"{plugin}-cu{13 if is_13 else 12}"
    return f"{plugin}-cu12"
