"""The last sections of every report: notices, the source of the records, and reader options."""

from collections.abc import Iterator

from thresholdtrace.messages.formatting import format_list
from thresholdtrace.reports.document import DefinitionList, Entry, EntryList, Section
from thresholdtrace_schemas.results import Dataset, Result, Source


def build_footer(result: Result) -> list[Section]:
    notices = [Entry("notice", notice["code"], notice["detail"]) for notice in result["notices"]]
    pairs = [
        *_describe_dataset(result["dataset"], result["source"]),
        ("selected", f"when score {result['rule']} threshold"),
    ]
    heading = "How the file was read" if result["source"] else "The records"
    section = Section(heading, [DefinitionList(pairs)], is_collapsible=True)
    return [Section(None, [EntryList(notices)]), section] if notices else [section]


def build_baseline_section(dataset: Dataset, source: Source | None) -> Section:
    pairs = list(_describe_dataset(dataset, source))
    return Section("The version in use", [DefinitionList(pairs)], is_collapsible=True)


def get_group_heading(result: Result) -> str:
    return str(result["source"]["columns"].get("group", "group")) if result["source"] else "group"


def _describe_dataset(dataset: Dataset, source: Source | None) -> Iterator[tuple[str, str]]:
    summary = f"{dataset['records']:,}"
    if source and source["rows"] != dataset["records"]:
        summary += f" from {source['rows']:,} rows"
    if dataset["min_score"] is not None:
        summary += f", with scores from {dataset['min_score']} to {dataset['max_score']}"
    if source and source["files"]:
        yield "file" if len(source["files"]) == 1 else "files", format_list(source["files"])
    yield "records", summary
    for option, value in (source or {}).items():
        if isinstance(value, dict):
            items = (f"{k}: {v if isinstance(v, str) else ' / '.join(v)}" for k, v in value.items())
            yield option, ", ".join(items)
        elif value and option not in ("rows", "files"):
            text = ", ".join(value) if isinstance(value, list) else str(value)
            yield option.replace("_", " "), text
    yield "fingerprint", dataset["fingerprint"]
