"""What the user said about the output."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from rulegen.model.columns import Label
from rulegen.model.rules import Counts


@dataclass(frozen=True)
class Settings:
    layout: str | None = None
    dialect: str | None = None
    select: str | None = None
    view: str | None = None
    as_name: str | None = None
    untyped: bool = False
    rename: Mapping[str, str] = field(default_factory=dict)
    lowercase_names: bool = False
    sort: str | None = None
    only_class: Label | None = None
    holdout: Mapping[str, Counts] | None = None  # by rule id; new classes follow the saved ones
    template: str | os.PathLike[str] | None = None
    width: int = 100
    colour: bool = False
