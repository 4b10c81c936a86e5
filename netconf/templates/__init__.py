"""Ready-made networks to start from, in the short form."""

from importlib import resources


def templates() -> dict[str, str]:
    """Each template's text by name. Its first line is a comment that says what it is for."""
    files = sorted((file for file in resources.files(__name__).iterdir() if file.name.endswith(".yaml")), key=str)
    return {file.name.removesuffix(".yaml"): file.read_text(encoding="utf-8") for file in files}
