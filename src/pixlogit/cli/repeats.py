"""An option that is given twice. Left to itself, the parser keeps the last value and says nothing."""

from typing import Any

from typer import TyperException
from typer.core import TyperCommand

from pixlogit.support.errors import PixlogitError, without_passwords

_LISTS = ("columns", "ignore", "classes")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The values of an option that takes a list are joined. Any other must be the same each time."""
        parser = self.make_parser(ctx)
        for option in (*parser._short_opt.values(), *parser._long_opt.values()):
            option.action = "append" if option.action == "store" else option.action
        given = parser.parse_args(list(args))[0]
        joined = []
        for parameter in self.params:
            values = given.get(str(parameter.name))
            if parameter.param_type_name != "option" or not isinstance(values, list) or len(set(values)) < 2:
                continue
            if parameter.multiple:  # its command gets them all
                continue
            if parameter.name not in _LISTS:
                raise PixlogitError(f"{parameter.opts[0]} is given as both '{values[0]}' and '{values[-1]}'. Keep one.")
            joined += [parameter.opts[0], ",".join(values)]
        end = args.index("--") if "--" in args else len(args)
        try:
            return super().parse_args(ctx, [*args[:end], *joined, *args[end:]])
        except TyperException as error:  # it quotes the arguments that it cannot place
            error.message = without_passwords(error.message)
            raise
