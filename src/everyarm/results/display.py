"""How any result prints."""


class Displayed:
    def __repr__(self) -> str:
        from everyarm.reporting.summary import describe
        from everyarm.reporting.text import as_text

        return as_text(describe(self))

    def _repr_html_(self) -> str:
        from everyarm.reporting.html import as_fragment
        from everyarm.reporting.summary import describe

        return as_fragment(describe(self))
