"""A stored schema's columns."""

from typing import Any


def migrate_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Releases 1.0 and 2.0 kept a table's plain rules in ``columns``, which now holds names."""
    columns = schema.get("columns")
    if not columns or isinstance(columns[0], str):
        return schema
    encoding = schema.get("encoding") or {}
    if "columns" not in encoding:
        encoding = encoding | {"columns": list(map(_rule, columns)), "plain": True}
    return schema | {"columns": [column["name"] for column in columns], "encoding": encoding}


def _rule(column: dict[str, Any]) -> dict[str, Any]:
    if column["categories"] is not None:
        return {"kind": "category", "name": column["name"], "values": column["categories"]}
    mark = {"mark": column["mark"]} if column["mark"] else {}
    return {"kind": "value", "name": column["name"], "median": column["fill"], **mark}
