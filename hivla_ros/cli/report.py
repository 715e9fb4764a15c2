"""What a subcommand returns."""

from typing import Any, NamedTuple


class Report(NamedTuple):
    values: dict[str, Any]
    """Printed with `--json`."""
    text: str
    """Printed without it."""
    status: int = 0


def as_table(values: dict[str, Any]) -> str:
    def show(value: Any) -> str:
        if isinstance(value, dict):
            return '  '.join(f'{key} {show(inner)}' for key, inner in value.items())
        return f'{value:.4g}' if isinstance(value, float) else str(value)

    rows = {key: show(value) for key, value in values.items() if value is not None}
    return '\n'.join(f'{key:{max(map(len, rows))}}  {value}' for key, value in rows.items())
