"""From the words of a command line to one typed config for each point."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from axsweep.config.compose import Composer
from axsweep.config.keys import Config
from axsweep.config.matrix import expand_matrix
from axsweep.config.resolve import Resolver
from axsweep.errors import Faults
from axsweep.records.redact import redact
from axsweep.records.typed import plain


def resolve_configs(words: Sequence[str], config_folders: Sequence[Path], faults: list[str]) -> list[Config]:
    composer = Composer(config_folders)
    resolver = Resolver(composer)
    configs = (resolver.config(assignment, faults) for assignment in expand_matrix(words, composer, faults))
    return [config for config in configs if config]


def describe_configs(words: Sequence[str], config_folders: Sequence[Path]) -> str:
    """Each point's config, as one YAML document."""
    faults: list[str] = []
    configs = resolve_configs(words, config_folders, faults)
    if faults:
        raise Faults(faults)
    return redact(yaml.safe_dump_all(map(plain, configs), sort_keys=False, allow_unicode=True))
