"""Whether each study's hazards are proportional."""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc

from everyarm.core.formats import p_in_words
from everyarm.core.notes import Caution, Note
from everyarm.core.tables import Table, Types
from everyarm.core.words import counted, quoted
from everyarm.data.dataset import Data
from everyarm.families.survival.cox import ProportionalityTest, comparable, fit_cox
from everyarm.families.survival.family import patients_by_study

NOT_PROPORTIONAL = "times_not_proportional"
SIGNIFICANT = 0.05
TYPES: Types = {"study": "label", "chi2": "number", "df": "count", "p": "p"}
Tests = Mapping[str, ProportionalityTest]  # by study


def proportionality_tests(data: Data) -> Tests:
    """Of the studies with two or more arms. A test is NaN where the events are too few."""
    tests = {}
    for study, by_arm in patients_by_study(data).items():
        if len(arms := list(by_arm.values())) > 1:
            unknown = ProportionalityTest(np.nan, len(arms) - 1, np.nan)
            tests[data.studies[study]] = fit_cox(arms).proportionality() if comparable(arms).all() else unknown
    return tests


def verdict_of(tests: Tests) -> Note:
    """The studies are tested together, since one in twenty would fail by chance alone."""
    made = {study: test for study, test in tests.items() if np.isfinite(test.p)}
    if not made:
        return Note("times_untested", "No study has the events to test whether its hazards are proportional.")
    together = float(chdtrc(sum(one.df for one in made.values()), sum(one.chi2 for one in made.values())))
    failing = [study for study, test in made.items() if test.p < SIGNIFICANT]
    of_all = p_in_words(together) + (f" for the {len(made)} studies together" if len(made) > 1 else "")
    if failing and len(made) > 1:
        of_all += f"; p < {SIGNIFICANT} in {counted(len(failing), 'study', 'studies')}, {quoted(failing, most=8)}"
    if together < SIGNIFICANT:
        return Caution(NOT_PROPORTIONAL, f"The hazards are not proportional ({of_all}).", failing)
    text = f"The test does not reject proportional hazards ({of_all}), but it has little power."
    return Note("times_proportional", text, failing)


def proportionality_table(data: Data) -> Table:
    tests = proportionality_tests(data)
    columns = {part: [getattr(test, part) for test in tests.values()] for part in ProportionalityTest._fields}
    method = Note("about_proportionality", "The test is Grambsch and Therneau's, against Kaplan-Meier time.")
    return Table("Test of proportional hazards", {"study": list(tests), **columns}, TYPES, (verdict_of(tests), method))
