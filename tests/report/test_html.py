import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from harness.report.charts import bars
from harness.report.html import render
from harness.report.palette import DANGER, palette_of
from harness.results.records import Curve, Row, Status
from tests.report.made_up import AWKWARD, TIMES, awkward, by_function, compared, swept, timed, wrong


class Page(HTMLParser):
    """The page's text, by the tag around it and by the heading above it."""

    def __init__(self, *results):
        super().__init__()
        self.tags, self.texts, self.sections, self._heading = [], [], {}, ""
        self.feed(render(results))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if data.strip() and self.tags[-1] not in ("style", "script"):
            self.texts.append((self.tags[-1], data))
            if self.tags[-1] in ("h2", "h3"):
                self._heading = data
            self.sections[self._heading] = self.sections.get(self._heading, "") + data + "\n"

    def inside(self, tag):
        return [text for around, text in self.texts if around == tag]


def test_it_opens_with_the_answer_and_closes_with_the_command():
    page = Page(compared(pictures=True))
    assert "fast is fastest: 11.1x the speed of numpy." in page.sections[""]
    assert list(page.sections)[1:] == [
        "Is it faster?",
        "Where does the time go?",
        "How steady are the times?",
        "Is it right?",
        "Do they learn the same thing?",
        "How was it run?",
    ]
    assert (page.tags.count("svg"), page.tags.count("img")) == (5, 3)
    assert "numpy 2.4.6" in page.sections["How was it run?"]
    assert page.texts[-1][1] == "harness compare --seed 7"


def test_a_wrong_plugin_has_its_diagnosis_and_no_rank():
    absent = Row("gpu", Status.UNAVAILABLE, detail="no driver")
    sections = Page(compared(more=[wrong(), absent])).sections
    assert [title for title, text in sections.items() if "cheat" in text] == ["", "Is it right?"]
    assert "cheat failed" in sections[""]
    assert "no penalty" in sections["Is it right?"] and "no driver" in sections["Is it right?"]


def test_parts_without_data_are_left_out():
    page = Page(compared({}, [Row("gpu", Status.UNAVAILABLE, detail="no driver")]))
    assert list(page.sections) == ["", "Is it right?", "How was it run?"]
    assert "Nothing could run here." in page.sections[""]
    assert "svg" not in page.tags


def test_a_sweep_marks_its_crossover():
    page = Page(swept())
    assert "At the largest size (rows 1,000), fast is fastest: 10.0x" in page.sections[""]
    assert "fast is faster than numpy from about 100 rows." in page.sections[""]
    # Both charts have 100 on their axis, and one has it beside the ring too.
    assert page.sections["From what size on?"].splitlines().count("100") == 3


def test_a_disagreeing_boundary_is_counted_and_drawn_differently():
    results = compared(pictures=True)
    results.comparisons[0].pictures.regions["slow"].grid[0] = "1111"
    text = render([results])
    assert "Differs from numpy at 2 of 12 points." in text
    assert "Same as numpy at all 12 points." in text
    numpy, fast, slow = re.findall(r'base64,([^"]+)', text)
    assert numpy == fast != slow


def test_awkward_names_stay_text_whatever_the_matplotlibrc():
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        page = Page(awkward())
    assert (page.tags.count("script"), page.tags.count("img")) == (1, len(AWKWARD) + 1)
    assert set(AWKWARD) <= set(page.inside("text")) & set(page.inside("span"))
    assert "\n".join([*AWKWARD, r"\x1b[2J\udc80"]) in page.inside("dd")


def test_the_home_folder_is_not_named(monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/ada"))
    results = compared({"/home/ada/k.py": 1e-5}, [wrong(detail="in /home/ada/w.py")])
    text = render([replace(results, command="harness compare --impl /home/ada/k.py")])
    assert "/ada" not in text and "~/k.py" in text and "~/w.py" in text


def test_one_machine_gets_a_history_oldest_first():
    later = compared({"numpy": 1e-4, "fast": 1.8e-5}, [wrong("slow")], day=9)
    sections = Page(later, compared()).sections
    assert "fast is 2.00x slower and slow is now wrong; no clear change for numpy." in sections[""]
    assert "18.0 µs" in sections["One machine's history"]


def test_a_history_of_single_processes_still_names_its_change():
    runs = [compared({}, [timed("fast", n * 1e-5, processes=1)], day=n) for n in (1, 3)]
    assert "fast is 3.00x slower (no interval)." in Page(*runs).sections[""]


def test_different_machines_stand_side_by_side():
    sections = Page(compared(), compared(TIMES | {"slow": 1e-6}, cpu="Other CPU")).sections
    assert "the fastest is fast in run 1 (9.00 µs) and slow in run 2 (1.00 µs)" in sections[""]
    assert "slow, run 2" in sections["Machines side by side"]


def test_thirty_plugins_each_have_their_own_look():
    palette = palette_of([compared({f"p{i}": 1e-5 for i in range(30)} | TIMES), swept()])
    assert len(set(palette.values())) == len(palette) == 33


def test_each_matched_row_of_two_runs_has_its_change_though_another_is_missing():
    later = compared({"numpy": 1e-4, "fast": 1.8e-5, "new": 1e-5}, day=9)
    sections = Page(compared(), later).sections
    assert "slow is now missing and new has no time in run 1; no clear change" in sections[""]
    table = " ".join(sections["One machine's history"].split())
    assert re.search(r"fast 9.00 µs ±\d+% 18.0 µs ±\d+% \+100.0% \S+ to \S+ regression", table)
    assert re.search(r"numpy [^a-z]*µs[^a-z]*µs[^a-z]* to \S+ no clear difference", table)
    assert re.search(r"slow 2.00 ms ±\d+% missing", table)


def test_two_sweeps_are_judged_size_by_size():
    sections = Page(swept(), replace(swept("other"), created="2026-02-01")).sections
    assert "no clear difference, 2; missing, 2; no old time, 2." in sections[""]


def test_the_legend_has_only_parts_that_a_bar_has():
    texts = Page(compared()).sections["Where does the time go?"].splitlines()
    assert {"compile", "first call", "transfers", "steps"} & set(texts) == {"first call", "steps"}


def test_only_a_failure_is_red_or_in_the_red_zone():
    lossy = replace(timed("lossy", 1e-5), error=40.0, lost_digits=2)
    results = compared({"numpy": 1e-4}, [lossy, wrong()])
    axes = Figure().add_subplot()
    bars.errors(results).draw(axes)
    solid = [bar for bar in axes.patches if bar.get_alpha() is None]
    assert [to_hex(bar.get_facecolor()) == DANGER for bar in solid] == [False, False, True]
    assert [round(bar.get_x() + bar.get_width(), 6) for bar in solid] == [0.2, 1, 500]
    assert {text.get_position()[0] for text in axes.texts if text.get_text()} == {0}
    assert palette_of([results])["cheat"].colour == DANGER


def test_a_picture_that_is_short_or_absent_is_explained():
    results = compared(more=[timed("undrawn", 1e-5)], pictures=True)
    results.comparisons[0].pictures.curves["slow"] = Curve([0, 500], [0.7, 0.3])
    text = Page(results).sections["Do they learn the same thing?"]
    assert "its time ran out, for slow." in text and "no decision boundary for undrawn." in text


def test_a_class_opens_with_its_sheet_and_has_no_chart_with_a_row_each():
    page = Page(by_function({f"s{n}.py": [1e-5 * (n + 1), n % 2 * 1e-5] for n in range(60)}))
    assert list(page.sections)[1] == "Who got what right?"
    assert "30 of 60 agree with the reference; 30 of 60 failed." in page.sections[""]
    assert "implementations" in page.inside("text") and "s58.py" not in page.inside("text")
