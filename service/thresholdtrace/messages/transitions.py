"""Explains why a transition's error rate changed, without statistical terminology."""

from thresholdtrace.engine.counting.transitions import build_tally
from thresholdtrace.messages.formatting import (
    format_count,
    format_group_name,
    format_rates,
    format_threshold,
)
from thresholdtrace_schemas.results import GroupTransition, Selection, Tally, Transition


def explain_transition(transition: Transition, noun: str) -> str:
    """Explain `transition`, whose counts are of `noun`: "answer" or "labelled answer"."""
    before, after, reason = transition["before"], transition["after"], transition["reason"]
    start, end = _format_inline_threshold(before), _format_inline_threshold(after)
    action, subject = f"Moving the threshold from {start} to {end}", f"The threshold {start}"
    if "fixed" in transition:
        subject, end = f"The version in use at {start}", f"the new version at {end}"
        action = f"Moving from the version in use at {start} to {end}"
    if not before["count"]:
        outcome = f"{end} selects {format_count(after['count'], noun)}, {_describe_errors(after)}"
        return (
            f"{subject} selects no {noun}s, so there is no error rate to start from; "
            f"{outcome if after['count'] else f'nor does {end}'}."
        )
    if not after["count"]:
        return (
            f"{action} removes every {noun}: {before['count']:,} in all, "
            f"{_describe_errors(before)}. With none left, the error rate is undefined, not zero."
        )
    if reason == "nothing_moved":
        return (
            f"{action} removes and adds no {noun}s. "
            f"The selection stays at {before['count']:,}, {_describe_errors(before)}."
        )
    has_stages = reason in ("answers_changed", "removed_and_added")
    text = _explain_stages(transition, noun) if has_stages else _explain_one_stage(transition, noun)
    suffix = "" if reason == "answers_changed" else f" {describe_unchanged_answers(transition)}"
    return f"{action} {text}{suffix}{_describe_opposing_groups(transition)}"


def describe_unchanged_answers(transition: Transition) -> str:
    if "fixed" in transition:
        return "No answer that both versions give went from right to wrong, or back."
    return "No answer changed, only which ones are given."


def describe_comparison(tally: Tally, reference: Tally) -> str:
    difference = tally["wrong"] * reference["count"] - reference["wrong"] * tally["count"]
    if not difference:
        return "as often wrong as"
    return "cleaner than" if difference < 0 else "dirtier than"


def _format_inline_threshold(selection: Selection) -> str:
    text = format_threshold(selection["threshold"])
    return f"({text})" if isinstance(selection["threshold"], dict) else text


def _explain_one_stage(transition: Transition, noun: str) -> str:
    """Explain a `transition` that only removes or only adds records."""
    before, is_removal = transition["before"], transition["removed"]["count"] > 0
    verb, part_name = ("removes", "removed") if is_removal else ("adds", "added")
    part = transition["removed"] if is_removal else transition["added"]
    before_rate, part_rate, after_rate = format_rates(before, part, transition["after"])
    return (
        f"{verb} {format_count(part['count'], noun)}. The {part_name} group, with "
        f"{_format_tally(part)} ({part_rate}), is {describe_comparison(part, before)} the starting "
        f"set, with {_format_tally(before)} ({before_rate}). "
        f"{_describe_outcome(transition, before_rate, after_rate)}"
    )


def _explain_stages(transition: Transition, noun: str) -> str:
    """Explain the removal, then any changed answers, then the addition."""
    before, kept, after = transition["before"], transition["kept"], transition["after"]
    removed, added = transition["removed"], transition["added"]
    kept_before = build_tally(  # the kept records under the baseline's labels
        before["wrong"] - removed["wrong"], before["correct"] - removed["correct"]
    )
    rates = format_rates(before, removed, kept_before, kept, added, after)
    before_rate, removed_rate, kept_before_rate, kept_rate, added_rate, after_rate = rates
    removed_text, added_text = _format_tally(removed), _format_tally(added)
    sentences = [f"removes {format_count(removed['count'], noun)} and adds {added['count']:,}."]
    if not kept["count"]:
        sentences.append(
            f"Nothing is kept: the removed had {removed_text}, the added {added_text}."
        )
    if kept["count"] and removed["count"]:
        sentences.append(
            f"The removed, with {removed_text} ({removed_rate}), are "
            f"{describe_comparison(removed, before)} the starting set ({before_rate}), which "
            f"leaves the kept at {kept_before_rate}."
        )
    if transition["reason"] == "answers_changed":
        sentences.append(
            f"Of the {kept['count']:,} that both versions answer, {transition['fixed']['count']:,} "
            f"went from wrong to right and {transition['broken']['count']:,} from right to wrong, "
            f"which leaves them at {kept_rate}."
        )
    if kept["count"] and added["count"]:
        comparison = describe_comparison(added, kept)
        sentences.append(f"The added, with {added_text} ({added_rate}), are {comparison} the kept.")
    return " ".join([*sentences, _describe_outcome(transition, before_rate, after_rate)])


def _describe_outcome(transition: Transition, before_rate: str, after_rate: str) -> str:
    direction = transition["direction"]
    change = "stays at" if direction == "unchanged" else f"{direction} from {before_rate} to"
    return f"So the error rate {change} {after_rate} ({_format_tally(transition['after'])})."


def _describe_opposing_groups(transition: Transition) -> str:
    direction = "falls" if transition["direction"] == "rises" else "rises"
    groups = [group for group in transition.get("groups", ()) if group["direction"] == direction]
    if not groups:
        return ""
    largest = max(groups, key=lambda group: max(group["before"]["count"], group["after"]["count"]))
    prefix = f" Against the total, the rate {direction} in"
    if len(groups) == 1:
        return f"{prefix} one group: {_describe_group(largest)}."
    extreme = max(groups, key=lambda group: abs(group["error_rate_change"] or 0))
    suffix = "" if extreme is largest else f"; the largest move is in {_describe_group(extreme)}"
    return f"{prefix} {len(groups):,} groups. The largest is {_describe_group(largest)}{suffix}."


def _describe_group(group: GroupTransition) -> str:
    before_rate, after_rate = format_rates(group["before"], group["after"])
    return f"{format_group_name(group['group'])}, from {before_rate} to {after_rate}"


def _format_tally(tally: Tally) -> str:
    return f"{tally['wrong']:,} of {tally['count']:,} wrong"


def _describe_errors(tally: Tally) -> str:
    return f"with {tally['wrong']:,} wrong ({format_rates(tally)[0]})"
