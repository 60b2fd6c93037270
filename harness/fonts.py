"""Fonts for every picture. Users' names may be in any script."""

from matplotlib.font_manager import fontManager

_CJK = {"Noto Sans CJK SC", "WenQuanYi Micro Hei", "PingFang SC", "Microsoft YaHei"}

FAMILIES = ["DejaVu Sans", *sorted(_CJK.intersection(fontManager.get_font_names()))]
