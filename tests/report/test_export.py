import csv
import io
import re
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import log_curve, results, stored
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from PIL import Image

from trex_rl.envs.stage import Bound
from trex_rl.report import escaping
from trex_rl.report.comparison import compare
from trex_rl.report.curves import curve, runs_of, styles
from trex_rl.report.importances import importances
from trex_rl.report.paper_figures import learning_figure, scores_figure
from trex_rl.report.table import results_csv

TEXTS = [r"\input{x}", "a_b%c&d|e", r"$\frac$#~^", "<b>*é*</b>[λ]--"]


@pytest.fixture
def sweep(tmp_path):
    folder = tmp_path / "sweep"
    groups = [
        results(text, [seed - 10.0 * place for seed in range(5)], folder)
        for place, text in enumerate(TEXTS)
    ]
    stored(folder, *groups)
    return folder


def rendered_cells(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    cells = [after for before, after in pairwise(tokens) if before.type == "td_open"]
    assert {child.type for cell in cells for child in cell.children} <= {"text"}
    return ["".join(child.content for child in cell.children) for cell in cells]


def test_markdown_and_csv_hold_the_ranking(cli, sweep, tmp_path):
    assert "Table: table.MD" in cli("report", sweep, "--to", "table.MD").out
    text = (tmp_path / "table.MD").read_text()
    assert rendered_cells(text)[::6] == [f"ppo name={text}" for text in TEXTS]
    assert "interquartile means" in text
    cli("report", sweep, "--to", "table.csv")
    with open(tmp_path / "table.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["interquartile_mean"]) for row in rows] == [2, -8, -18, -28]
    assert float(rows[1]["interval_low"]) < -8 < float(rows[1]["interval_high"])
    assert [(row["rank"], row["seeds"], row["winner"]) for row in rows[:2]] == [
        ("1", "5", "true"),
        ("2", "5", "false"),
    ]
    assert not (sweep / "report.html").exists()


@given(st.text(r"ab_*`|\[]()<>&;#!~$-:= ", min_size=1).filter(str.strip))
def test_any_text_stays_text_in_markdown(text):
    table = f"| a |\n| - |\n| {escaping.markdown(text)} |\n"
    assert rendered_cells(table) == [" ".join(text.split())]


@given(st.text())
def test_latex_gets_no_command_from_any_text(text):
    harmless = r"\\text[a-z]+\{(\\char34)?\}|\\(ss|ae|AE|o|O|l)\{\}|\\[#$%&_{}]|\\.\{\w\}|\{.?\}"
    assert re.fullmatch(r"[^\\{}#$%&_~^\x00-\x1f]*", re.sub(harmless, "", escaping.latex(text)))
    assert escaping.latex(text).isascii()


def test_the_latex_table_compiles_alone_and_inside_a_paper(cli, sweep, tmp_path):
    cli("report", sweep, "--to", "table.tex")
    text = (tmp_path / "table.tex").read_text()
    for words in (r"\toprule", r"90\% interval", "Seeds", r"\textbackslash{}input\{x\}", "$-$8"):
        assert words in text
    assert re.search(r"\\caption\{.*interquartile means", text)
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex to compile it")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{table}\typeout{The paper goes on}\end{document}"
    )
    for name in ("table", "paper"):
        made = subprocess.run(["pdflatex", "-halt-on-error", name], capture_output=True, text=True)
        assert made.returncode == 0, made.stdout
    assert "The paper goes on" in made.stdout


def test_figures_go_by_their_ending_at_a_columns_width(cli, sweep, tmp_path):
    for ending in ("pdf", "svg", "png"):
        assert cli("report", sweep, "--to", f"curves.{ending}").out.endswith(f"curves.{ending}\n")
    pdf = (tmp_path / "curves.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 234 " in pdf
    assert b"/Type3" not in pdf
    assert "<svg" in (tmp_path / "curves.svg").read_text()
    assert Image.open(tmp_path / "curves.png").width == 975


def test_a_figure_draws_each_settings_seeds_in_a_style_of_its_own(tmp_path):
    made = [*results("a", [10, 20, 60], tmp_path), *results("b", [5], tmp_path)]
    stored(tmp_path, made)
    made += results("c", ["unfinished"], tmp_path)
    figure, notes = learning_figure(compare(made), "seconds", "episode_return")
    first, second = figure.axes[0].lines
    assert [line.get_xydata()[-1].tolist() for line in (first, second)] == [[100, 30], [100, 5]]
    assert first.get_linestyle() != second.get_linestyle()
    assert first.get_marker() != second.get_marker()
    assert notes == ["balance: No curve for ppo name=c: no training has been logged."]


@pytest.fixture
def ablation(tmp_path):
    folder = tmp_path / "ablation"
    made = [
        *results("a", [5, 6, 7, 8, 9], folder, {"falls": 0, "watts": [50, 52, 54, 56, 58]}),
        *results("b", [1, 2, 3, 4, 6], folder, {"falls": 0.5, "watts": None}),
    ]
    return stored(folder, made), made


def test_tables_take_any_metrics_with_their_intervals(cli, ablation, tmp_path):
    for name in ("t.md", "t.tex", "t.csv"):
        cli("report", ablation[0], "--to", name, "--metric", "falls,watts")
    first, second = np.reshape(rendered_cells((tmp_path / "t.md").read_text()), (2, -1))
    assert list(first[:2]) == ["ppo name=a", "0 [0, 0.0198]"]
    assert re.fullmatch(r"54 \[5[01]\S*, 5[78]\S*\]", first[2])
    assert list(second[2:]) == ["-", "5"]
    assert "Falls} & Watts & Seeds" in (tmp_path / "t.tex").read_text()
    row = next(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert float(row["watts_low"]) < float(row["watts"]) == 54 < float(row["watts_high"])


def test_a_figure_of_final_scores_has_a_panel_per_metric(cli, ablation, tmp_path):
    store, made = ablation
    (comparison,) = compare(made)
    figure, _ = scores_figure([comparison], ["falls", "watts"])
    assert [axes.get_xlabel() for axes in figure.axes] == ["falls", "watts"]
    seeds, interval, middle = (list(line.get_xdata()) for line in figure.axes[1].lines[:3])
    assert (seeds, middle) == ([50, 52, 54, 56, 58], [54])
    assert tuple(interval) == comparison.entries[0].interval_of("watts")
    cli("report", store, "--to", "scores.png", "--scores")
    assert Image.open(tmp_path / "scores.png").width == 975


@pytest.mark.parametrize("seeds", [2, 5])
def test_a_caption_gives_no_advice(cli, tmp_path, seeds):
    gate = {"episode_length": Bound(min=0)}
    made = [*results("a", [2] * seeds, "s", gate=gate), *results("b", [1] * seeds, "s", gate=gate)]
    for result in made:
        result.state.episodes = 30 if seeds == 2 else 3
    advice = r"evaluation\.|takes"
    assert re.search(advice, cli("report", stored("s", made), "--to", "t.md").out)
    assert not re.search(advice, (tmp_path / "t.md").read_text())


@pytest.mark.parametrize(
    ("objective", "title"),
    [("distance_covered", "distance covered, evaluated"), ("episode_return", "episode length")],
)
def test_returns_under_different_weights_are_drawn_only_on_request(tmp_path, objective, title):
    made = [
        *results("a", [9], tmp_path, objective=objective, reward={"alive": 1}),
        *results("b", [5], tmp_path, objective=objective, reward={"alive": 100}),
    ]
    stored(tmp_path, made)
    figure, notes = learning_figure(compare(made), "timesteps", None)
    assert (figure.axes[0].get_ylabel().replace("\n", " "), len(figure.axes[0].lines), notes) == (
        title,
        2,
        [],
    )
    _, (note,) = learning_figure(compare(made), "timesteps", "episode_return")
    assert "different reward weights" in note


def test_seeds_of_very_different_speeds_keep_their_curve_against_seconds(tmp_path):
    made = results("a", [10, 10], tmp_path)
    log_curve(made[0], pace=1.0), log_curve(made[1], pace=19.0)
    line = curve(runs_of(compare(made)[0].entries[0]), "seconds", "episode_return")
    assert (line.x[0], line.x[-1], line.middle[0], line.middle[-1]) == (10, 100, 1, 10)


KINDS = ["html", "md", "tex", "csv", "pdf", "svg", "png"]


@pytest.mark.parametrize("kind", [*KINDS, "urdf"])
def test_an_export_replaces_only_an_earlier_one_of_its_kind(cli, ablation, tmp_path, kind):
    store, file = ablation[0], tmp_path / f"mine.{kind}"
    other = tmp_path / ("other.md" if kind != "md" else "other.tex")
    cli("report", store, "--to", other)
    theirs = [b"<robot/>", other.read_bytes()]
    cli("report", store, "--to", file)
    if kind in ("md", "tex"):
        theirs += [file.read_bytes() + b"My notes.\n", file.read_bytes().replace(b"ppo", b"Ours")]
    cli("report", store, "--to", file)
    if kind in ("pdf", "svg", "png"):
        Figure().savefig(file)
        theirs.append(file.read_bytes())
    for content in theirs:
        file.write_bytes(content)
        assert "so it stays" in cli("report", store, "--to", file, expect=2).err
        assert file.read_bytes() == content


def test_the_page_of_several_sweeps_spares_a_users_own_report(cli, ablation, sweep, tmp_path):
    (tmp_path / "report.html").write_text("<!doctype html><title>Mine</title>")
    assert "so it stays" in cli("report", ablation[0], sweep, expect=2).err
    assert "so it stays" in cli("report", sweep, "--to", tmp_path, expect=2).err


def test_another_ending_gets_the_page_and_says_so(cli, sweep, tmp_path):
    assert "gets the HTML page" in cli("report", sweep, "--to", "table.docx").err
    assert "<!doctype html>" in (tmp_path / "table.docx").read_text()[:30]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--to a.pdf --metric episode_retrun", "Did you mean 'episode_return'"),
        ("--to a.tex --stage balanse", "Did you mean 'balance'"),
        ("--to a.tex --metric episode_lenght", "Did you mean 'episode_length'"),
        ("--to a.html --metric episode_length", "a table or a figure"),
        ("--to a.tex --scores", "for a figure"),
        ("--to a.pdf --scores --against seconds", "a figure of curves"),
        ("--to a.pdf --metric episode_length,episode_return", "add --scores"),
        ("--to sweep/results.csv", "the sweep's own table"),
        ("--to a.html --watch", "cannot go with"),
        ("--watch --port 99999", "Cannot listen"),
    ],
)
def test_options_that_cannot_be_meant_are_refused(cli, sweep, tmp_path, options, words):
    assert words in cli("report", sweep, *options.split(), expect=2).err
    assert list(tmp_path.iterdir()) == [sweep]


def test_a_setting_keeps_its_colour_whatever_its_rank():
    first = [*results("a", [1]), *results("b", [2])]
    second = [result for name in "cab" for result in results(name, ["bca".index(name)], stage="z")]
    comparisons = compare([*first, *second])
    found = [
        {entry.label[-1]: style for entry, style in zip(each.entries, own, strict=True)}
        for each, own in zip(comparisons, styles(comparisons), strict=True)
    ]
    assert found == [{"a": 0, "b": 1}, {"a": 0, "b": 1, "c": 2}]


@pytest.mark.parametrize("goal", ["max", "min"])
@pytest.mark.parametrize("kind", ["grid", "search"])
def test_the_key_that_decides_the_score_is_the_important_one(kind, goal):
    random, made = np.random.default_rng(0), []
    if kind == "grid":
        settings, seeds = [(lr, clip) for lr in (1e-4, 1e-3) for clip in (0.1, 0.3)], 5
    else:
        settings, seeds = zip(10 ** random.uniform(-5, -2, 30), random.random(30), strict=True), 1
    for lr, clip in settings:
        values = {"clip": float(clip), "lr": float(lr)}
        scores = np.log10(lr) + random.normal(0, 0.1, seeds)
        made += results(str(values), scores.tolist(), values=values, goal=goal)
    found = importances(made, ["algorithm", "clip", "lr"])
    assert list(found) == ["lr", "clip"]
    assert found["lr"] > 0.7
    assert importances(made[:3], ["clip", "lr"]) == {}


def test_users_text_stays_text_in_the_table():
    texts = ["=1+1", "@sum", "-x", 'a,"b"\nc']
    made = [result for text in texts for result in results(text, [-1.5], init_from="pretrained")]
    table = list(csv.DictReader(io.StringIO(results_csv(made))))
    assert [row["name"] for row in table] == ["'=1+1", "'@sum", "'-x", 'a,"b"\nc']
    assert (table[0]["episode_length"], table[0]["parent"]) == ("-1.5", "pretrained")
