"""Finding a record's text and id among its fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from ngramkit.errors import NgramError, require
from ngramkit.text.source import Source

FieldPath = tuple[Any, ...]  # The keys that lead to a nested value.


def column_number(field: str | int | None) -> int | None:
    """The number, from 1, that a field stands for, or None if it is a name."""
    return int(str(field)) if str(field).isdecimal() else None


def find_column(names: Sequence[Any], wanted: str | int) -> int | None:
    """The index of the column with this name or number. Case and outer spaces do not matter."""
    if isinstance(wanted, int) and wanted in names:  # pandas numbers unnamed columns from 0.
        return names.index(wanted)
    if number := column_number(wanted):
        return number - 1 if number <= len(names) else None
    if wanted in names:
        return names.index(wanted)
    folded = [str(name).strip().casefold() for name in names]
    name = str(wanted).strip().casefold()
    return folded.index(name) if name in folded else None


def find_path(record: Any, wanted: str | int) -> FieldPath | None:
    """The keys that lead to a field of a record. A name with dots is a nested field."""
    if not isinstance(record, Mapping):
        return None
    keys = list(record)
    if (index := find_column(keys, wanted)) is not None:
        return (keys[index],)
    outer, dot, inner = str(wanted).partition(".")
    if not dot or (index := find_column(keys, outer)) is None:
        return None
    value = record[keys[index]]
    # What a null would have held is null too.
    rest = tuple(inner.split(".")) if value is None else find_path(value, inner)
    return rest and (keys[index], *rest)


def text_path(record: Mapping[Any, Any], source: Source) -> FieldPath:
    """Where a record has its text. The error lists the fields that it does have."""
    return _required_path(record, source.field or "text", "--field")


def id_path(record: Mapping[Any, Any], source: Source) -> FieldPath | None:
    """Where a record has its id, if it has one."""
    if isinstance(source.ids, str):
        return _required_path(record, source.ids, "--id-field")
    return find_path(record, "id")


def value_at(record: Any, path: FieldPath | None) -> Any:
    if path is None:
        return None
    for key in path:
        if record is not None:
            record = record[key]
    return record


def require_new(record: Mapping[Any, Any], added: Sequence[str]) -> None:
    """Refuse a record that already has one of the fields that are to be added."""
    for name in added:
        require(
            name not in record,
            f"it already has {name!r}; give the new field a --prefix, or use filter --scored",
        )


def _required_path(record: Mapping[Any, Any], wanted: str | int, option: str) -> FieldPath:
    path = find_path(record, wanted)
    if path is None:
        names = ", ".join(map(repr, _dotted_names(record)))
        raise NgramError(f"there is no field {wanted!r}; choose {option} from {names:.300}")
    return path


def _dotted_names(record: Mapping[Any, Any]) -> list[str]:
    names = []
    for key, value in record.items():
        if isinstance(value, Mapping) and value:
            names += [f"{key}.{inner}" for inner in _dotted_names(value)]
        else:
            names.append(str(key))
    return names
