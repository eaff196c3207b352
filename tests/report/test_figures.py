import io

import matplotlib as mpl
import matplotlib.style
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import tsevaluate as tse
from tests.report.cases import case


def test_the_leaderboard_figure_puts_each_model_at_its_score():
    (panel,) = case("accept").figure("leaderboard").axes
    dots = [line.get_xdata()[0] for line in panel.lines if line.get_marker() == "o"]
    board = case("accept").record.leaderboard
    assert dots == [line.value for line in board]
    assert [label.get_text().split()[0] for label in panel.get_yticklabels()] == [line.model for line in board]


@pytest.mark.parametrize("name", ["accept", "one_origin", "perfect", "quantiles", "events", "trading_accept"])
def test_each_chart_of_the_page_is_a_figure(name):
    settings = dict(mpl.rcParams)
    figures, page = case(name).figures(), case(name).to_html().partition("<nav")[2]
    assert len(figures) == page.count('<div class="rows') + page.count('<div class="panels')
    assert all(isinstance(figure, Figure) and figure.axes for figure in figures.values())
    assert dict(mpl.rcParams) == settings


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_that_look_like_formulas_are_drawn_as_text():
    for name in ("leaderboard", "segments:<i>$_$</i>", "drivers"):
        case("markup").figure(name).savefig(io.BytesIO(), format="png", dpi=30)  # mathtext would refuse these names


def test_a_name_that_starts_with_an_underscore_stays_in_the_legend():
    (legend,) = case("markup").figure("horizons").legends
    assert "_hidden" in [text.get_text() for text in legend.get_texts()]


def test_a_figure_shows_in_a_notebook_without_pyplot():
    assert case("reject").figure()._repr_png_().startswith(b"\x89PNG")


def test_an_unknown_chart_suggests_the_nearest():
    with pytest.raises(tse.InputError, match='Did you mean "horizons"'):
        case("reject").figure("horizon")


@pytest.mark.parametrize("style", ["default", "dark_background", "ggplot"])
def test_a_figure_follows_the_users_style_and_its_actuals_stand_out(style):
    with mpl.style.context([style, {"font.size": 14}]):
        panel, paper = case("reject").figure("drivers").axes[0], to_rgb(mpl.rcParams["axes.facecolor"])
    assert to_rgb(panel.get_facecolor()) == paper
    assert abs(sum(to_rgb(panel.lines[0].get_color())) - sum(paper)) > 2
    assert panel.get_xticklabels()[0].get_fontsize() == 14
