"""Every public function and method says what it takes and gives, and has an example that runs."""

import doctest
import inspect
import re
from functools import cached_property

import pytest

import everyarm as ea
from everyarm.checks.methods import methods_of
from everyarm.core.tables import Table
from everyarm.storage.recorded_fit import RecordedFit
from everyarm.storage.recorded_report import RecordedReport


def public_functions():
    """By their docstrings, so that one which several classes inherit is tested once."""
    exported = [getattr(ea, name) for name in ea.__all__]
    found = {one.__name__: one for one in exported if inspect.isfunction(one)}
    for kind in [*filter(inspect.isclass, exported), RecordedFit, RecordedReport]:
        methods = inspect.getmembers(kind, inspect.isfunction)
        found |= {f"{kind.__name__}.{name}": method for name, method in methods if not name.startswith("_")}
    found |= {"Table.records": Table.records, "Table.frame": Table.frame}
    for analysis in "nma", "bayes", "borrow":
        found |= {f"{analysis}.{name}": method for name, method in methods_of(analysis).items()}
    return {inspect.getdoc(function) or name: pytest.param(function, id=name) for name, function in found.items()}


@pytest.mark.parametrize("function", public_functions().values())
@pytest.mark.usefixtures("shared_work", "blank_figures", "no_workers")
def test_a_docstring_has_the_parameters_the_result_and_an_example_that_holds(function, tmp_path, monkeypatch):
    text = inspect.getdoc(function)
    for name in inspect.signature(function).parameters.keys() - {"self", "fit"}:
        assert re.search(rf"^    \**{name}: \S", text, re.MULTILINE), f"{name} is not explained"
    assert "Returns:" in text
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {"ea": ea}, function.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize(
    "name", ["Data", "FrequentistFit", "BayesianFit", "BorrowingFit", "MethodsCompared", "TippingPoints", "Report"]
)
def test_every_property_is_explained(name):
    properties = inspect.getmembers(getattr(ea, name), lambda member: isinstance(member, property | cached_property))
    kind = getattr(ea, name)
    for attribute, _ in properties:
        explained = any(
            getattr(vars(base).get(attribute), "__doc__", None) for base in kind.__mro__ if attribute in vars(base)
        )
        assert explained or attribute.startswith("_"), attribute
