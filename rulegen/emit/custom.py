"""Render a user's own template."""

import json
import traceback
from pathlib import Path
from typing import Any

from jinja2 import TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from rulegen.emit import literals
from rulegen.emit.render import SETTINGS, render
from rulegen.emit.sql import sql
from rulegen.errors import RulegenError
from rulegen.model.language import words
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.rulefile.writer import document
from rulegen.sql.dialects import find_dialect


def custom(rule_set: RuleSet, options: EmitOptions) -> str:
    path = Path(options.template or "")
    try:
        source = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        problem = error.strerror if isinstance(error, OSError) else "not UTF-8"
        raise RulegenError(f"{path}: {problem}. Name a Jinja template saved as UTF-8.") from None
    dialect = find_dialect(options.dialect)
    environment = SandboxedEnvironment(**SETTINGS)
    environment.filters |= {
        "python": literals.python,
        "javascript": literals.javascript,
        "c": literals.c,
        "sql": dialect.literal,
        "sql_name": dialect.identifier,
        "comment": lambda value: words.comment(str(value)),
    }
    context = document(rule_set)
    try:
        parsed = environment.parse(source)
        # Only on request, as a dialect may refuse rules that the template has no trouble with.
        if "sql" in meta.find_undeclared_variables(parsed):
            context["sql"] = sql(rule_set, options).rstrip("\n")
        return environment.from_string(parsed).render(context)
    except RulegenError:
        raise
    except Exception as error:  # a template can fail in any way that Python can
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
        line = error.lineno if isinstance(error, TemplateSyntaxError) else lines[-1] if lines else 1
        problem = str(getattr(error, "message", None) or error).rstrip(".")
        raise RulegenError(
            f"{path}, line {line}: {problem}. A template can use"
            f" {', '.join(sorted({*context, 'sql'}))}."
        ) from None


def rule_file(rule_set: RuleSet, options: EmitOptions) -> str:
    def compact(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    return render("rules.json.j2", document=document(rule_set), json=compact)
