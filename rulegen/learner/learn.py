"""From a dataset to a rule set: screen the columns, grow, prune, and name the leaves."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulegen.data.raw import Array
from rulegen.errors import RulegenError, note, quoted
from rulegen.learner import textbook
from rulegen.learner.auto import auto, auto_cost, rate_cost
from rulegen.learner.counter import Branch, Counter, Dataset, preorder
from rulegen.learner.criteria import errors
from rulegen.learner.lists import Line
from rulegen.learner.options import Options
from rulegen.learner.prune import Cost, collapse, leaves_of, prune
from rulegen.learner.screening import id_like
from rulegen.learner.simplify import ranked_segments, simplify
from rulegen.model.columns import Label, show
from rulegen.model.rules import Node, Rule, RuleSet, find_class
from rulegen.model.tree import with_tree

GROWERS = {"auto": auto, "id3": textbook.id3, "c45": textbook.c45, "cart": textbook.cart}
Labeller = Callable[[Array], int]


def learn(dataset: Dataset, options: Options) -> RuleSet:
    return learn_prepared(*prepare(dataset, options))


def prepare(dataset: Dataset, options: Options) -> tuple[Dataset, Options]:
    """What is decided once for a whole table, even where it is then cut into folds."""
    keep = []
    for profile in dataset.profiles:
        name = profile.column.name
        reason = None if name in dataset.insisted else id_like(profile)
        if reason and options.algorithm == "auto":
            note(
                f"Left out {quoted(name)}: it looks {reason}. To keep it, name it with"
                f" --{profile.column.kind}."
            )
            continue
        if reason:
            note(f"{quoted(name)} looks {reason}. To leave it out, name it with --ignore.")
        keep.append(name)
    classes, position = dataset.classes, list(range(len(dataset.classes)))
    if options.positive is not None:
        positive = find_class(options.positive, classes, "--positive")
        if len(classes) == 1:
            raise RulegenError(
                f"--positive: every row is {quoted(positive)}, so no rate can differ."
            )
        if len(classes) > 2:
            names = [show(c) if c == positive else f"not {show(positive)}" for c in classes]
            positive, classes = show(positive), tuple(sorted(set(names)))
            position = [classes.index(name) for name in names]
        options = replace(options, positive=positive)
    return dataset.narrowed(keep, classes, position), options


def learn_prepared(dataset: Dataset, options: Options) -> RuleSet:
    counter = dataset.counter(options.bucketed)
    label = labeller(counter.totals, dataset.classes, options)
    columns = tuple(profile.column for profile in dataset.profiles)
    empty = RuleSet(
        dataset.target,
        dataset.classes,
        columns,
        (),
        (),
        options=options.given,
        target_by_default=dataset.target_by_default,
    )
    root = GROWERS[options.algorithm](counter, options)
    if not options.simplify or options.positive is not None:
        _prune(root, dataset, counter, options, label)
    if not options.simplify:
        return with_tree(empty, _nodes(root, dataset.classes, label))
    if options.positive is None:
        lines = simplify(dataset.sample(), root, options)
    else:
        lines = ranked_segments(dataset.sample(), root, dataset.classes.index(options.positive))
    return _ordered(empty, lines, dataset, label)


def _prune(
    root: Branch, dataset: Dataset, counter: Counter, options: Options, label: Labeller
) -> None:
    rows = int(counter.totals.sum())
    cost: Cost = errors
    if options.positive is not None:
        cost = rate_cost(rows)
    elif options.algorithm == "auto":
        cost = auto_cost(root)
    elif options.algorithm == "c45":
        cost = textbook.prune_c45(root, counter)
    elif options.algorithm == "cart":
        cost = textbook.cart_cost(dataset.sample(), rows, options)
    pruned_already = options.positive is None and options.algorithm in ("id3", "c45")
    if not pruned_already or len(leaves_of(root)) > (options.max_rules or rows):
        prune(root, cost, options.max_rules)
    if options.positive is None and options.algorithm == "auto":
        collapse(root, label)


def labeller(totals: Array, classes: tuple[Label, ...], options: Options) -> Labeller:
    if options.positive is None:
        # A tie goes to the commonest class in the table, then to the first.
        order = np.argsort(-totals, kind="stable")
        return lambda counts: int(order[counts[order].argmax()])
    positive = classes.index(options.positive)
    cutoff = totals[positive] / totals.sum() if options.cutoff is None else options.cutoff
    return lambda counts: positive if counts[positive] / counts.sum() >= cutoff else 1 - positive


def _nodes(root: Branch, classes: tuple[Label, ...], label: Labeller) -> list[Node]:
    return [
        Node(b.depth, b.test, classes[label(b.counts)], tuple(b.counts.tolist()))
        for b in preorder(root)
    ]


def _ordered(empty: RuleSet, lines: list[Line], dataset: Dataset, label: Labeller) -> RuleSet:
    """Each rule answers for the rows that reach it in the whole table. The last is the default."""

    def numbered(rules: list[Rule]) -> RuleSet:
        *others, last = rules
        listed = tuple(replace(rule, id=f"R{n}") for n, rule in enumerate(others, 1))
        return replace(
            empty, rules=listed, fallbacks=(replace(last, id="F1", when=()),), ordered=True
        )

    draft = numbered([Rule("", when, empty.classes[0], None) for when in lines])
    counted = draft.with_counts(dataset.tally(draft)).everything
    return numbered(
        [
            replace(r, then=empty.classes[label(np.array(r.counts))])
            for r in counted
            if any(r.counts or ())
        ]
    )
