"""How a command explains its usage: `--help` in two plain columns, and a remedy for a stray argument."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

from netconf_cli.output_names import STANDARD_OUTPUT

_NAME_WIDTH = 24  # a longer name gets a line of its own


class Command(TyperCommand):
    """A command with its own help page. Typer's either loses the sections, or leaves the text 20 columns of 80."""

    allow_extra_args = True  # so that `parse_args` can refuse them in its own words

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        stray = super().parse_args(ctx, args)
        if stray and not ctx.resilient_parsing:
            takes_data = any("--data" in each.opts for each in self.params)
            remedy = " Data goes in --data, and a pattern in quotes: --data 'train/*.csv'." * takes_data
            ctx.fail(f"Unexpected argument '{stray[0]}'.{remedy}")
        return stray

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        return [*(str(each.metavar) if each.required else f"[{each.metavar}]" for each in arguments), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": [], "Data": []}
        for each in self.get_params(ctx):
            if isinstance(each, TyperArgument):
                sections["Arguments"].append((str(each.metavar), each.help or ""))
            elif isinstance(each, TyperOption):
                sections.setdefault(each.rich_help_panel or "Options", []).append((_names(each), _meaning(each)))
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl([(name.ljust(_NAME_WIDTH), text) for name, text in rows], col_max=_NAME_WIDTH)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Example"):
            formatter.write(f"  {ctx.command_path} {self.epilog}".rstrip() + "\n")


def _names(option: TyperOption) -> str:
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or 'N'}"


def _meaning(option: TyperOption) -> str:
    if option.required:
        return f"{option.help} Required."
    if option.envvar:
        return f"{option.help} By default, ${option.envvar}."
    if option.default in (None, "", STANDARD_OUTPUT) or option.default is False:
        return option.help or ""
    return f"{option.help} By default, {'on' if option.default is True else option.default}."
