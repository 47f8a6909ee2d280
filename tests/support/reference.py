"""The definitions, written the slow and obvious way on exact fractions, and inputs for them."""

import operator
from fractions import Fraction

from hypothesis import strategies as st

SELECTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}

rules = st.sampled_from(list(SELECTS))
values = st.sampled_from([-1.0, 0.0, 0.1, 0.3, 0.1 + 0.2, 0.5, 0.7, 0.9, 1.0])
threshold_lists = st.lists(values, min_size=2, max_size=5)
tables = st.fixed_dictionaries(
    {"default": values | st.none()}, optional=dict.fromkeys("abç", values | st.none())
)


@st.composite
def record_list_fields(draw, most_repeats=10**13, labels=(True, False, None)):
    optional = {
        "group": st.sampled_from(["a", "b", "ç", None]),
        "repeats": st.integers(1, 3) | st.integers(1, most_repeats),
    }
    chosen = {name: cells for name, cells in optional.items() if draw(st.booleans())}
    one = {"score": values | st.none() | values, "correct": st.sampled_from(labels), **chosen}
    rows = draw(st.lists(st.fixed_dictionaries(one), min_size=1, max_size=20))
    return [{"id": f"r{index}", **row} for index, row in enumerate(rows)]


def count_records(records):
    return sum(record.get("repeats", 1) for record in records)


def get_group_threshold(threshold, group):
    """The number that a threshold gives a group, or None."""
    if not isinstance(threshold, dict):
        return threshold
    return threshold.get(group, threshold.get("default"))


def select_records(records, rule, threshold):
    cuts = [get_group_threshold(threshold, record.get("group")) for record in records]
    pairs = zip(records, cuts, strict=True)
    return [
        r for r, cut in pairs if None not in (r["score"], cut) and SELECTS[rule](r["score"], cut)
    ]


def filter_labelled(records):
    return [record for record in records if record["correct"] is not None]


def filter_wrong(records):
    return [record for record in records if record["correct"] is False]


def compute_rate(records):
    return (
        Fraction(count_records(filter_wrong(records)), count_records(filter_labelled(records)))
        if filter_labelled(records)
        else None
    )


def to_float(fraction):
    return None if fraction is None else float(fraction)


def build_tally(records):
    count, errors = count_records(filter_labelled(records)), count_records(filter_wrong(records))
    error_rate = to_float(compute_rate(records))
    return {"count": count, "correct": count - errors, "wrong": errors, "error_rate": error_rate}


def build_selection(records, rule, threshold):
    chosen = select_records(records, rule, threshold)
    return {
        "threshold": threshold,
        **build_tally(chosen),
        "coverage": count_records(chosen) / count_records(records),
    }


def build_transition(records, rule, start, end, baseline=None):
    """`baseline` is another version's records, with the same ids."""
    old = baseline or records
    before, after = (
        filter_labelled(select_records(old, rule, start)),
        filter_labelled(select_records(records, rule, end)),
    )
    was, now = ({record["id"]: record["correct"] for record in side} for side in (before, after))
    parts = {
        "kept": [record for record in after if record["id"] in was],
        "removed": [record for record in before if record["id"] not in now],
        "added": [record for record in after if record["id"] not in was],
    }
    kept, kept_before = parts["kept"], [record for record in before if record["id"] in now]
    fixed = [record for record in kept if record["correct"] and not was[record["id"]]]
    broken = [record for record in kept if was[record["id"]] and not record["correct"]]

    def compute_change(first, second):
        return to_float(compute_rate(second) - compute_rate(first)) if first and second else None

    if not before or not after:
        direction, reason = "undefined", "empty_after" if before else "empty_before"
    else:
        gap = compute_rate(after) - compute_rate(before)
        direction = "rises" if gap > 0 else "falls" if gap < 0 else "unchanged"
        reason = "answers_changed" if fixed or broken else _get_reason(parts, compute_rate(before))
    found = {
        "before": build_selection(old, rule, start),
        "after": build_selection(records, rule, end),
        **{
            name: build_tally(part)
            | {"ids": get_ids(part), "wrong_ids": get_ids(filter_wrong(part))}
            for name, part in parts.items()
        },
        "error_rate_change": compute_change(before, after),
        "direction": direction,
        "reason": reason,
        "removal_effect": compute_change(before, kept_before),
        "addition_effect": compute_change(kept, after),
    }
    altered = {
        "fixed": {"count": count_records(fixed), "ids": get_ids(fixed)},
        "broken": {"count": count_records(broken), "ids": get_ids(broken)},
        "answer_effect": compute_change(kept_before, kept),
    }
    return found | altered if baseline else found


def get_ids(records):
    return [record["id"] for record in records]


def _get_reason(parts, starting_rate):
    ways = [way for way in ("removed", "added") if parts[way]]
    if len(ways) != 1:
        return "removed_and_added" if ways else "nothing_moved"
    gap = compute_rate(parts[ways[0]]) - starting_rate
    return f"{ways[0]}_{'cleaner' if gap < 0 else 'dirtier' if gap > 0 else 'equal'}"


def build_groups(records, rule, start, end, baseline=None):
    """Each group's own transition, and the effect of their shares."""
    whole, found, mix = build_transition(records, rule, start, end, baseline), [], 0
    for name in sorted({r.get("group") for r in records}, key=lambda name: (name is None, name)):
        new, old = (
            [r for r in side if r.get("group") == name] for side in (records, baseline or records)
        )
        step = build_transition(
            new,
            rule,
            get_group_threshold(start, name),
            get_group_threshold(end, name),
            baseline and old,
        )
        extras = "kept", "ids", "wrong_ids", "fixed", "broken"
        found.append(
            {"group": name, **omit_keys(step, *extras, *(k for k in step if "effect" in k))}
        )
        if whole["error_rate_change"] is not None:
            before, after = step["before"], step["after"]
            taken = (
                before
                if baseline and before["count"]
                else max(before, after, key=lambda s: s["count"])
            )
            shift = (
                after["count"] / whole["after"]["count"]
                - before["count"] / whole["before"]["count"]
            )
            mix += shift * (taken["error_rate"] or 0)
    return found, None if whole["error_rate_change"] is None else mix


def omit_keys(value, *keys):
    """A document with these keys left out at every depth."""
    if isinstance(value, dict):
        return {key: omit_keys(inner, *keys) for key, inner in value.items() if key not in keys}
    return [omit_keys(inner, *keys) for inner in value] if isinstance(value, list) else value
