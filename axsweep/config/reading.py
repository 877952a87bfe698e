"""From the words of a command line to one typed config for each point."""

import yaml

from axsweep.config.compose import Composer
from axsweep.config.keys import Config
from axsweep.config.matrix import Words, expand_matrix
from axsweep.config.resolve import Resolver
from axsweep.config.sources import ConfigSources
from axsweep.errors import Faults
from axsweep.records.redact import redact
from axsweep.records.typed import plain


def resolve_configs(words: Words, sources: ConfigSources, faults: list[str]) -> list[Config]:
    composer = Composer(sources.config_dirs)
    resolver = Resolver(composer)
    configs = (resolver.config(assignment, faults) for assignment in expand_matrix(words, composer, faults))
    return [config for config in configs if config]


def describe_configs(words: Words, sources: ConfigSources, *, resolve: bool = True) -> str:
    """Each point's config, as one YAML document."""
    faults: list[str] = []
    configs = resolve_configs(words, sources, faults)
    if faults:
        raise Faults(faults)
    return redact(yaml.safe_dump_all(map(plain, configs), sort_keys=False, allow_unicode=True))


def describe_defaults(words: Words, sources: ConfigSources) -> str:
    """The option that each group takes by default."""
    return yaml.safe_dump(Composer(sources.config_dirs).compose(()).options)
