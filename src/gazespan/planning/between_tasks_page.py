"""The page that compares tasks."""

from gazespan.group.cohort import Findings
from gazespan.planning.between_tasks import MINUTES, TaskComparison, TaskForecast
from gazespan.planning.page import LENGTH, SETTING, cells
from gazespan.report.charts import GREY, GROUP_STYLES, Figure, chart
from gazespan.report.section import Chart, Section, Stat, Table

_CEILING_BIAS = 0.1  # of the mean capacity; a long session that is so far under has a ceiling
_COLUMNS = {
    "Min": ("minutes", ".1f"),
    "Trials": ("n_trials", "d"),
    "trials_per_cell": ("trials_per_cell", "d"),
    "Error": ("rmse", ".2f"),
    "Reliability": ("reliability", ".2f"),
}


def comparison_findings(found: TaskComparison) -> Findings:
    """Word and draw the comparison that was `found`."""
    k, attention = found.population["k"], found.population["attention"]
    goal = f"to a reliability of {found.reliable:g}"
    summary = [
        f"The same {found.simulations:,} simulated people do every task. Their K has a mean of "
        f"{k['mean']:.1f} (SD {k['sd']:.1f}), and their attention of {attention['mean']:.2f} "
        f"(SD {attention['sd']:.2f}). Tasks are compared on effective capacity, which is "
        "attention times K, since a short session cannot tell the two apart. With conditions, the "
        "precision is that of one, and the length that of them all.",
        "Error is the root mean square of estimated less true capacity, in items. Reliability is "
        "the squared correlation between them, and is lower where people are more alike.",
        "Here one capacity serves every task, and nobody tires. Real people's estimates from "
        "different tasks agree only in part, so keep to one task within a study.",
        LENGTH,
    ]
    lengths = [(task, each) for task in found.tasks for each in task.by_length]
    table = Table(
        ["Task", *_COLUMNS],
        [[task.task, *cells(each, _COLUMNS)] for task, each in lengths],
        f"The marked rows are the protocols as they stand. {SETTING}",
        [place for place, (task, each) in enumerate(lengths) if each.n_trials == task.n_trials],
    )
    headline = [Stat(task.task, _time_needed(task), goal) for task in found.tasks]
    cautions = [
        f"{task.task} understates these people's capacity by {-bias:.1f} items, since many would "
        "hold a whole array. Raise its design.set_sizes, or describe its people with --set k=."
        for task in found.tasks
        if (bias := task.by_length[-1].bias) < -_CEILING_BIAS * k["mean"] * attention["mean"]
    ]
    sections = [Section("Precision for the time", [_chart(found), table])]
    return Findings(headline, summary, sections, cautions)


def _time_needed(task: TaskForecast) -> str:
    if task.minutes_to_reliable is None:
        return f"over {task.by_length[-1].minutes:.0f} min"
    return f"{task.minutes_to_reliable:.1f} min"


def _chart(found: TaskComparison) -> Chart:
    def draw(figure: Figure) -> None:
        error, reliability = figure.subplots(1, 2)
        for axes, field in ((error, "rmse"), (reliability, "reliability")):
            for task, (colour, marker) in zip(found.tasks, GROUP_STYLES, strict=False):
                minutes = [each.minutes for each in task.by_length]
                heights = [getattr(each, field) for each in task.by_length]
                axes.plot(minutes, heights, color=colour, marker=marker, label=task.task)
                own = task.minutes, getattr(task, field)
                axes.plot(*own, "o", color=colour, markersize=13, fillstyle="none")
            axes.set(xscale="log", xlabel="Minutes")
            axes.set_xticks(MINUTES, list(map(str, MINUTES)))
            axes.minorticks_off()
        error.set(ylabel="Error of capacity (items)", ylim=(0, None))
        reliability.set(ylabel="Reliability", ylim=(0, 1))
        reliability.axhline(found.reliable, color=GREY, linestyle="--")
        reliability.legend(loc="lower right")

    caption = (
        "How well each task measures effective capacity in a given time. Rings mark the protocols "
        f"as they stand, and the dashed line a reliability of {found.reliable:g}."
    )
    return chart(draw, caption, size=(9.4, 3.6), margins=(0.65, 0.5, 0.15, 0.15))
