"""The treatments of a table whose rows hold groups, or effects, that no column of its layout names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from everyarm.core.errors import InputError, Problem, each_of, refusal
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.data.reference import UNNAMED_GROUPS, is_control
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.headers import Roles
from everyarm.readers.layouts import EFFECTS, described_treatments
from everyarm.readers.rows import texts, varies_within

DEFAULT_TREATMENTS = "experimental", "control"


def _column_like_treatments(found: Found) -> int | None:
    keys = [(at, key) for at, key in enumerate(found.header.keys) if at not in found.layout.value_columns]
    named = [at for at, key in keys if key in words.OF_ARM["treatment"]]
    alike = [at for at, key in keys if words.LIKE_TREATMENT.fullmatch(key) and np.isnan(found.numbers(at)).all()]
    columns = named or alike or described_treatments(found.header, found.cells).values()
    # One whose names differ is what could be pooled by mistake.
    return max(columns, key=lambda at: len(set(found.cells[:, at].tolist()) - {""}) > 1, default=None)


def _control_among(names: Sequence[str]) -> int | None:
    marked = [at for at, name in enumerate(names) if is_control(name) or words.CONTROL.fullmatch(words.key_of(name))]
    return marked[0] if len(marked) == 1 else None


def _is_headed_control(found: Found, at: int) -> bool:
    return bool(words.CONTROL.fullmatch(words.key_of(found.header.cells[at])))


def _require_plain_order(found: Found, first: int, second: int) -> None:
    """Either both the names and the results say which is the control, or that comes second."""
    own, headers = found.layout.named_by_header, found.header.cells
    controls = [sum(map(is_control, found.cells[:, at].tolist())) for at in (first, second)]
    if controls[0] > controls[1] and not found.header.paired_treatments():
        raise refusal(
            f'the controls are mostly under "{headers[first]}", so it is unclear whether the results are of '
            f'that against "{headers[second]}" or the other way round',
            "Say which is the first, or experimental, group with `column`.",
            each_of(
                "column",
                (
                    {"treatment1": headers[one], "treatment2": headers[other]}
                    for one, other in ((second, first), (first, second))
                ),
            ),
        )
    if _is_headed_control(found, second):
        is_plain = first < second or not own or _control_among(own) is not None
    else:
        is_plain = _control_among(own) != 0
    if not is_plain:
        raise refusal(
            "the control comes first, so it is unclear which column of treatments goes with which results",
            "Number each group's headers, as in treat1, events1, n1, treat2, events2, n2.",
        )


def _naming_columns(found: Found) -> Roles:
    """Those that only describe the arms are needed as names once a treatment is on both sides, as in a network."""
    if paired := found.header.paired_treatments():
        return paired
    described = described_treatments(found.header, found.cells)
    sides = [set(found.cells[:, at].tolist()) - {""} for at in described.values()]
    is_filled = (found.cells[:, list(described.values())] != "").all()
    return described if sides and is_filled and sides[0] & sides[1] else {}


def _with_columns(found: Found, first: int, second: int) -> Found:
    """`second` names the control, wherever its results stand."""
    layout = found.layout
    in_order = (second, first) if _control_among(layout.named_by_header) == 0 else (first, second)
    arms = [arm | {"treatment": at} for arm, at in zip(layout.arms, in_order)]
    contrast = layout.contrast and layout.contrast | dict(zip(("treatment1", "treatment2"), in_order))
    return replace(found, layout=replace(layout, arms=arms, contrast=contrast, named_by_header=(), row_is="comparison"))


def _require_control_in_place(own: Sequence[str], given: Sequence[str]) -> None:
    was, now = _control_among(own), next((at for at, name in enumerate(given) if is_control(name)), None)
    if len(own) == 2 and None not in (was, now) and was != now and not all(map(is_control, given)):
        raise refusal(
            f"`treatments` would call the groups {quoted(own)} by the names {quoted(given)}, which swaps the control",
            "Name them in the order of the file's columns.",
            [{"treatments": list(given[::-1])}],
        )


def require_no_third_arm(found: Found) -> None:
    """Beside an effect of two treatments. pairwise() only copies it from its input."""
    header, claimed = found.header, {at for _, at in found.layout.offered}
    if "treatment1" not in found.layout.contrast or header.is_of_pairwise:
        return
    third = header.find([header.keys[found.layout.contrast["treatment1"]].replace("1", "3")], is_label=True)
    if third is not None and third not in claimed and found.is_filled(third).any():
        raise InputError(
            Problem(
                "it names a third arm, whose effects would go unread",
                "Give each comparison a row of its own, with the effect of its first treatment against its second.",
                column=header.cells[third],
            )
        )


def facing_as_headed(found: Found) -> Found:
    """An effect headed "2 vs 1", or "control - treatment", is of the second treatment against the first."""
    layout, header = found.layout, found.header
    at = next((at for role, at in layout.contrast.items() if role in EFFECTS), None)
    if at is None or layout.arms or not (match := words.FIRST_COMPARED.search(header.cells[at])):
        return found
    first, second = (layout.contrast.get(role) for role in ("treatment1", "treatment2"))
    has_control_second = second is None or _is_headed_control(found, second)
    is_numbered_so = first is not None and (match[1] == "B" or match[1].endswith("2"))
    if first in header.chosen or not (is_numbered_so or (has_control_second and _control_among([match[1]]) == 0)):
        return found
    contrast = (
        layout.contrast
        if first is None or second is None
        else layout.contrast | {"treatment1": second, "treatment2": first}
    )
    text = f'The effects under "{header.cells[at]}" were taken as the second treatment against the first, as it says.'
    layout = replace(layout, contrast=contrast, named_by_header=layout.named_by_header[::-1])
    return replace(found.noting(Note("effects_turned", text)), layout=layout)


def with_group_names(found: Found, given: Sequence[str] | None) -> Found:
    """Names the groups of a layout that has no column for each one's treatment."""
    layout = found.layout
    if layout.treatment_columns:
        return found
    count, own = len(layout.arms) or 2, layout.named_by_header
    if count == 2 and given is None and (columns := _naming_columns(found)):
        _require_plain_order(found, *columns.values())
        first_header, second_header = (found.header.cells[at] for at in columns.values())
        text = f'Each row was read as its "{first_header}" against its "{second_header}".'
        return _with_columns(found.noting(Note("groups_named_by_columns", text)), *columns.values())
    column = _column_like_treatments(found)
    if column is not None and count == 2 and found.header.against_control is None:
        _require_own_controls(found, column)
    if given is not None and (len(set(given)) != count or len(given) != count or not all(given)):
        raise refusal(f"`treatments` must be {count} different names", "Name each group, in the file's order.")
    if not (given or own) and layout.name in ("wide", "WinBUGS"):
        raise refusal(
            "the numbers in the headers could be arms or treatments, and no column names each one's treatment",
            "Add columns t1, t2, ..., or if each number is always the same treatment, name them in order with "
            "`treatments`.",
        )
    names = tuple(given or own or DEFAULT_TREATMENTS)
    _require_control_in_place(own, given or ())
    if (first := found.header.against_control) is not None and count == 2:
        control = names[0 if _control_among(own) == 0 else 1]
        text = f'Each row was read as its "{found.header.cells[first]}" against "{control}".'
        found = found.noting(Note("common_control", text, treatments=[control]))
        return _with_columns(
            found.with_column(control, texts([control] * len(found.lines)), ""), first, len(found.header.cells)
        )
    return replace(found.noting(*_group_notes(found, given, column)), layout=replace(layout, named_by_header=names))


def _group_notes(found: Found, given: Sequence[str] | None, column: int | None) -> Iterator[Note]:
    """`column` is one that looks as if it held treatments."""
    own = found.layout.named_by_header
    if given is None and own == UNNAMED_GROUPS:
        text = f"The file does not say which group is the control, so they are called {quoted(own)}."
        yield Caution("groups_numbered", text, treatments=own).advising("`treatments` names them.")
    elif given is None and len(own) == 1:
        text = f'The file names no treatment, so each row is a single-arm study of one that is called "{own[0]}".'
        yield Note("groups_unnamed", text, treatments=own)
    elif own and given is None:
        source = "headers" if found.layout.row_is == "study" else "group labels"
        text = f"The {source} give the treatments {quoted(own, most=20)}."
        yield Note("groups_named_by_file", text, treatments=own)
    elif len(own) > 1 and given is not None and tuple(given) != own:
        text = f"The file's groups {quoted(own, most=20)} were renamed {quoted(given, most=20)}, in that order."
        yield (Caution if _control_among(own) == 0 else Note)("groups_renamed", text, treatments=(*own, *given))
    elif given is None:
        reason = "The file names no treatments" if column is None else "The file does not name both treatments"
        text = f"{reason}, so its groups are called {quoted(DEFAULT_TREATMENTS)}."
        yield Note("groups_unnamed", text, treatments=DEFAULT_TREATMENTS)
    if column is not None and (labels := dict.fromkeys(filter(None, found.cells[:, column]))):
        text = (
            f'The column "{found.header.cells[column]}" ({quoted(labels, most=5)}) was taken as a covariate: it does '
            "not keep treatments apart."
        )
        advice = (
            "For a network, name each arm's treatment under treat1 and treat2, or give two "
            "columns those roles with `column`."
        )
        note = Caution if len(labels) > 1 else Note
        yield note("treatments_as_covariate", text, treatments=labels).advising(advice)


def _require_own_controls(found: Found, column: int) -> None:
    if not varies_within(found.studies, found.cells[:, column]):
        return
    header = found.header.cells[column]
    remedy = (
        "If they do, and each row has the whole control arm, name the column as treatment1 with `column`. If each "
        "row has patients of its own, say so with `distinct`."
    )
    cause = "a study has a row for each of its comparisons, which may share a control arm"
    raise InputError(
        Problem(cause, remedy, column=header, choices=[{"column": {"treatment1": header}}, {"distinct": [header]}])
    )
