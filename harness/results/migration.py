"""Documents in earlier versions of the results format, rewritten in the current one."""

from typing import Any


def from_version_1(document: dict[str, Any]) -> None:
    """Rewrites it in place. Version 1 had one verdict a row, and knew the networks' own words."""
    document["version"] = 2
    words = document["command"].split()
    if document["kind"] == "sweep" and "--sizes" in words:
        last_size = int(words[words.index("--sizes") + 1].split(",")[-1])
        document["partial"] = all(c.get("size") != last_size for c in document["comparisons"])
    for comparison in document["comparisons"]:
        for row in comparison["rows"]:
            row["probed"] = "--no-probes" not in words
            if row.get("labels") is not None:
                counts = {"identical": row["identical_labels"], "total": row["labels"]}
                row["agreement"] = {"name": "labels", **counts}
        if pictures := comparison.get("pictures"):
            _pictures_from_version_1(pictures)


def _pictures_from_version_1(pictures: dict[str, Any]) -> None:
    pictures.update(
        title="Do they learn the same thing?", curve_name="Loss", regions_name="decision boundary"
    )
    for curve in pictures.get("curves", {}).values():
        curve["values"] = curve["losses"]
    pictures["regions"] = pictures.get("boundaries", {})
    for regions in pictures["regions"].values():
        if not regions["own_weights"]:
            regions["remark"] = "Too slow to train: it used the baseline's weights."
