"""Run everyarm from this checkout, setting up .venv first if need be.

python3 run.py test [PYTEST OPTIONS]    the tests
python3 run.py docs [--refresh [PAGE]]  the manual, as a site; or rewrite its quoted output and figures
python3 run.py COMMAND ...              the same as `everyarm COMMAND ...`
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SITE = ROOT / "build" / "manual"


def install(extras: str) -> None:
    """Install the checkout, once for each state of pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:12]}"
    if stamp.exists():
        return
    print(f"Setting up {ENVIRONMENT} ...", file=sys.stderr)
    if Path(sys.prefix).resolve() != ENVIRONMENT.resolve():  # a running Python cannot replace itself
        venv.create(ENVIRONMENT, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT, check=True)
    stamp.touch()


def build_manual() -> int:
    install("[docs]")
    strictly = ["--fail-on-warning", "--fresh-env", "--quiet"]
    folders = ["--conf-dir", "docs", "--doctree-dir", SITE.with_name("doctrees"), ".", SITE]
    status = subprocess.call([PYTHON, "-m", "sphinx", *strictly, *folders], cwd=ROOT)
    if status == 0:
        print(f"The manual is {SITE / 'index.html'}")
    return status


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[dev]")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    if arguments[:2] == ["docs", "--refresh"]:
        install("[dev]")
        return subprocess.call([PYTHON, "tests/refresh_manual.py", *arguments[2:]], cwd=ROOT)
    if arguments == ["docs"]:
        return build_manual()
    install("")
    return subprocess.call([PYTHON, "-m", "everyarm", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
