"""The command and the Python code that give what the screen shows. Both are run in the project's folder."""

from everyarm.app.plan import PARTS, Plan
from everyarm.app.project import REPORT
from everyarm.core.tables import plain
from everyarm.reports.settings import SETTINGS_FILE

COMMAND = f"everyarm analyze --settings {SETTINGS_FILE} --out {REPORT}"


def as_python(plan: Plan) -> str:
    keywords = []
    for name, value in (plain(plan.as_settings().given) | {"out": REPORT}).items():
        if name in PARTS:
            keywords += [f"{name}={{", *(f"    {title!r}: {own!r}," for title, own in value.items()), "},"]
        else:
            keywords.append(f"{name}={value!r},")
    return "\n".join(["import everyarm as ea", "", "report = ea.analyze(", *(f"    {line}" for line in keywords), ")"])
