"""The optional fields of a record. Each is declared here, and as an attribute of `Records`.

The request schema, the file options, the readers, the fingerprint and pairing derive from them.
"""

from dataclasses import dataclass
from typing import Literal

from thresholdtrace_schemas.fields.columns import ClusterNames, ColumnField, GroupNames, Repeats

CellType = Literal["name", "count", "number"]


@dataclass(frozen=True, kw_only=True)
class RecordField:
    column: ColumnField
    """Validates a whole column, and loads an array, a `CategoricalColumn`, or None if unused."""
    cell_type: CellType
    """How a file's cells are parsed. A column with the field's name is read by default."""
    option_description: str
    option_label: str
    fingerprint_tag: bytes | None
    """Precedes the column in the fingerprint. None excludes the column."""
    is_shared: bool
    """Whether the baseline and candidate versions of a record must have the same value."""


RECORD_FIELDS = {
    "group": RecordField(
        column=GroupNames("A language, tenant or topic.", required=False),
        cell_type="name",
        option_description="The group column.",
        option_label="Group",
        fingerprint_tag=b"group",
        is_shared=True,
    ),
    "repeats": RecordField(
        column=Repeats("The number of records this row represents. Default: 1.", required=False),
        cell_type="count",
        option_description="The repeats column.",
        option_label="Repeats",
        fingerprint_tag=b"repeats",
        is_shared=True,
    ),
    "cluster": RecordField(
        column=ClusterNames(
            "Shared by records that are not independent, such as the turns of a conversation.",
            required=False,
        ),
        cell_type="name",
        option_description="A column shared by records that are not independent.",
        option_label="Cluster",
        fingerprint_tag=b"cluster",
        is_shared=True,
    ),
}
SHARED_FIELDS = [name for name, field in RECORD_FIELDS.items() if field.is_shared]
