"""How a message names an option: as a keyword in Python, and as a flag while the command runs.

Call these functions as the message is made. A constant would be worded before the command has begun.
"""

import json
import shlex

# Every other flag is its keyword with dashes.
_FLAGS = {"folder": "study", "input_shapes": "shape", "space": "try"}
_uses_flags = False


def use_flags(wanted: bool) -> bool:
    """Chooses the wording for this process, and gives the previous choice."""
    global _uses_flags
    previous, _uses_flags = _uses_flags, wanted
    return previous


def wording(*, python: str, command: str) -> str:
    """For a remedy that differs by more than an option's name."""
    return command if _uses_flags else python


def option(keyword: str, value: str | float | None = None) -> str:
    """`order_by="date"` or `--order-by date`. True and False stand for a flag and its opposite."""
    name = _FLAGS.get(keyword, keyword).replace("_", "-")
    if value is None:
        return wording(python=f"`{keyword}=`", command=f"--{name}")
    if isinstance(value, bool):
        return wording(python=f"`{keyword}={value}`", command=f"--{name}" if value else f"--no-{name}")
    literal = json.dumps(value, ensure_ascii=False)
    return wording(python=f"`{keyword}={literal}`", command=f"--{name} {shlex.quote(str(value))}")


def override(*settings: str) -> str:
    """How to apply changes of the form `PATH=VALUE`."""
    return wording(
        python=f"`netconf.overrides.apply(config, {json.dumps(settings, ensure_ascii=False)})`",
        command=" ".join(f"--set {shlex.quote(setting)}" for setting in settings),
    )
