"""Reading the YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from onesense.core.errors import OnesenseError, one_line
from onesense.core.table_files import read_lines

_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


def read_yaml(path: Path) -> object:
    text = "".join(read_lines(path))
    try:
        return yaml.load(text, _TextLoader)
    except OnesenseError as error:
        raise OnesenseError(f"{path} {error}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise OnesenseError(f"{path} is not YAML: {one_line(error, 300)}") from error


class _TextLoader(yaml.SafeLoader):
    """Every value stays text, as on a command line: `no` and `010` are not reread."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if rule[0] in _KEPT_TAGS]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                line = key.start_mark.line + 1
                raise OnesenseError(f"sets {name!r} twice, the second time on line {line}.")
            seen.add(name)
        return super().construct_mapping(node, deep)
