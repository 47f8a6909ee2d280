"""Chart layout. Coordinates are percentages of the chart's box, so that text is never scaled."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from math import ceil, floor, log10
from typing import Any, NamedTuple

from thresholdtrace.messages.formatting import (
    format_percent,
    format_percents,
    format_rates,
    format_threshold,
)
from thresholdtrace.reports.builders.transition import format_selection_labels, get_moved_parts
from thresholdtrace.reports.document import Plot
from thresholdtrace.reports.formatting import format_coverage
from thresholdtrace_schemas.policy_limits import LIMIT_DEFINITIONS
from thresholdtrace_schemas.results import Selection, Step, Tally, Transition

Layout = dict[str, Any]  # the argument of a macro in templates/charts.html

_MAX_DOTS = 40


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def scale(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


def _build_axis(rates: Iterable[float], margin: float = 0, min_rate: float = 0) -> Axis:
    """Return an axis with round ticks around `rates`. `margin` is clipped to [`min_rate`, 1]."""
    low, *_, high = sorted([*rates] * 2)
    padding = (high - low) * margin if high - low > max(high / 1000, 1e-9) else 0.01
    low, high = max(low - padding, min_rate), min(high + padding, 1)
    unit = 10.0 ** floor(log10((high - low) / 4))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if unit * factor * 4.5 >= high - low)
    # Round first, or the floating-point error in 0.3 / 0.1 would add a tick.
    first, last = floor(round(low / step, 6)), ceil(round(high / step, 6))
    ticks = [round(index * step, 14) for index in range(first, last + 1)]
    positions = [round(100 * index / (last - first), 2) for index in range(len(ticks))]
    return Axis(ticks[0], ticks[-1], list(zip(positions, format_percents(*ticks), strict=True)))


def build_split_bar(transition: Transition) -> Layout | None:
    """Lay out the kept and moved answers as one bar, and their error rates on a shared scale."""
    if not (moved := get_moved_parts(transition)):
        return None
    parts = {"kept": transition["kept"], **moved}
    total = sum(part["count"] for part in parts.values())
    segments, left = [], 0.0
    for name, part in parts.items():
        for label, count in (("correct", part["correct"]), ("wrong", part["wrong"])):
            width = 100 * count / total
            segments.append((name, label, count, round(left, 2), round(width, 2)))
            left += width
    before, after = format_selection_labels(transition)
    tallies: list[Tally] = [transition["before"], *moved.values(), transition["after"]]
    max_rate = max(tally["error_rate"] or 0 for tally in tallies) or 1
    lengths = [round(100 * (tally["error_rate"] or 0) / max_rate, 2) for tally in tallies]
    names = f"error rate {before}", *(f"among the {name}" for name in moved), f"error rate {after}"
    return {
        "moved": moved,
        "segments": segments,
        "boundaries": [segment[3] for segment in segments[2::2]],
        "rates": list(zip(names, format_rates(*tallies), tallies, lengths, strict=True)),
    }


def build_plot(plot: Plot) -> Layout | None:
    """Lay out error rate against coverage. The line has a gap wherever the rate is undefined."""
    defined = [point for point in plot.points if point["count"]]
    markers = [(name, point) for name, point in plot.markers if point["count"]]
    if len(defined) < 2:
        return None
    all_points = [*defined, *(point for _, point in markers)]
    all_points += [point for rise in plot.rises for point in (rise["before"], rise["after"])]
    rates, limit = [point["error_rate"] or 0 for point in all_points], plot.max_error_rate
    if plot.is_curve:
        x_axis, y_axis = _build_axis([0, 1]), _build_axis([0, limit or 0, *rates], 0.02)
    else:
        x_axis = _build_axis([point["coverage"] for point in all_points], 0.08)
        y_axis = _build_axis(rates, 0.15)

    def to_xy(point: Selection) -> tuple[float, float]:
        y = round(100 - y_axis.scale(point["error_rate"] or 0), 2)
        return x_axis.scale(point["coverage"]), y

    runs = groupby(plot.points, lambda point: point["count"] > 0)
    arrows = [(*to_xy(rise["before"]), *to_xy(rise["after"])) for rise in plot.rises]
    return {
        "x_axis": x_axis,
        "y_axis": y_axis,
        "lines": [list(map(to_xy, run)) for is_defined, run in runs if is_defined],
        "dots": _build_dots(defined, to_xy) if len(defined) <= _MAX_DOTS and not markers else [],
        "markers": [
            (*to_xy(point), f"{name}: {_describe_point(point)}") for name, point in markers
        ],
        "limit": limit and (100 - y_axis.scale(limit), format_percent(limit)),
        "arrows": arrows,
        "worst_rise": _build_rise_band(plot, arrows[0][0], arrows[0][2]) if arrows else None,
        "undefined": [_format_point_label(point) for point in plot.points if not point["count"]],
    }


def _build_dots(
    points: Sequence[Selection], to_xy: Callable[[Selection], tuple[float, float]]
) -> list[tuple[float, float, str, str]]:
    """Return (x, y, label, tooltip) per point. A label that would overlap another is empty."""
    dots = list[tuple[float, float, str, str]]()
    for point in points:
        x, y = to_xy(point)
        is_clear = all(abs(x - x0) > 14 or abs(y - y0) > 9 for x0, y0, label, _ in dots if label)
        dots.append((x, y, _format_point_label(point) if is_clear else "", _describe_point(point)))
    return dots


def _describe_point(point: Selection) -> str:
    threshold, coverage = format_threshold(point["threshold"]), format_coverage(point["coverage"])
    counts = f"{point['wrong']:,} of {point['count']:,}"
    return f"at {threshold}, coverage {coverage}, {counts} wrong ({format_rates(point)[0]})"


def _format_point_label(point: Selection) -> str:
    threshold = point["threshold"]
    if not isinstance(threshold, float):
        return "table" if isinstance(threshold, dict) else str(threshold)
    return repr(threshold) if len(repr(threshold)) <= 8 else f"≈{threshold:.4g}"


def _build_rise_band(plot: Plot, start_x: float, end_x: float) -> Layout:
    rise, (left, right) = plot.rises[0], sorted((start_x, end_x))
    name = "reversal" if rise["reason"] == "removed_cleaner" else "rise"
    middle = (left + right) / 2
    anchor, x = (
        ("start", left) if middle < 35 else ("end", right) if middle > 65 else ("middle", middle)
    )
    name = f"worst {name}" if plot.is_curve or len(plot.rises) > 1 else name
    label = f"{name}: {' → '.join(format_rates(rise['before'], rise['after']))}"
    return {"left": left, "width": round(right - left, 2), "x": x, "anchor": anchor, "label": label}


def build_interval(check: Mapping[str, Any]) -> Layout | None:
    """Lay out the observed value and the confidence bounds of `check` against its limit."""
    if check["observed"] is None:
        return None
    values = {key: check[key] for key in ("limit", "observed", "lower", "upper")}
    values = {key: value for key, value in values.items() if value is not None}
    definition = LIMIT_DEFINITIONS[check["name"]]
    axis = _build_axis(values.values(), 0.15, min_rate=-1 if definition.is_increase else 0)
    unit = "" if definition.is_increase else "%"
    return {
        "subject": "change in points" if definition.is_increase else definition.subject,
        "is_minimum": definition.is_minimum,
        "ticks": [(x, text[:-1] + unit) for x, text in axis.ticks],
        "positions": {key: axis.scale(value) for key, value in values.items()},
        "labels": {key: format_percent(values[key], check["limit"])[:-1] + unit for key in values},
    }


def build_rate_changes(transitions: Sequence[Step]) -> Layout | None:
    """Lay out the error rates before and after each transition on one scale. None is undefined."""
    pairs = [(row["before"]["error_rate"], row["after"]["error_rate"]) for row in transitions]
    if not (defined := [rate for pair in pairs for rate in pair if rate is not None]):
        return None
    axis = _build_axis([0, *defined])
    return {
        "ticks": [axis.ticks[0], axis.ticks[-1]],
        "rows": [[None if rate is None else axis.scale(rate) for rate in pair] for pair in pairs],
    }
