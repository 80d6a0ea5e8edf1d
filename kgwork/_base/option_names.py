"""Messages name the options of the command line. A notebook and the dashboard have other names for them."""

import re
from collections.abc import Mapping

# A whole command stays as it is, since it can be run in a terminal.
_COMMAND_OR_OPTION = re.compile(r"`[^`]*`|(?<=: )kgwork [a-z]+ .*|(?<![^\s(])(--[a-z]+(?:-[a-z]+)*)(?![\w-])")
_NAMES = (
    "graph profile sources tenant run forget forget-from forget-entity edits duplicates facts judge limit "
    "allow-mass-delete reject corpus since until retry reprocess rescore extractor model domain names timeout"
)
PARAMETERS = {f"--{name}": f"`{name.replace('-', '_')}`" for name in _NAMES.split()}
PARAMETERS |= {"--no-names": "`names = False`", "--allow-mass-delete": "`allow_mass_delete = True`"}
CONTROLS = {
    "--graph": "“Switch graph”",
    "--profile": "“Profile”",
    "--sources": "“Sources”",
    "--tenant": "“Tenant”",
    "--allow-mass-delete": "a tick at “Allow mass delete”",
    "--reject": "a tick at “Remember them as rejected”",
    "--forget": "“Plan this forget”",
    "--forget-entity": "“Plan to forget it”",
}


def reworded(message: str, names: Mapping[str, str]) -> str:
    return _COMMAND_OR_OPTION.sub(lambda match: names.get(match[1], match[0]), message)
