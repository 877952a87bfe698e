"""From the words of a command line to one typed config for each point."""

from typing import Any

import yaml

from axsweep.config.choices import Assignment
from axsweep.config.keys import BrokenConfigs, ResolvedConfig, is_known, path_of, unknown_key
from axsweep.config.matrix import Matrix, Words
from axsweep.config.resolve import Resolver
from axsweep.config.sources import ConfigSources
from axsweep.errors import Faults, UserError
from axsweep.groups import grouped
from axsweep.records.checkout import WORKING_TREE
from axsweep.records.redact import redact
from axsweep.records.typed import plain


def resolve_configs(words: Words, sources: ConfigSources, faults: list[str]) -> list[ResolvedConfig]:
    """Adds what is wrong to `faults`, and raises Faults only where nothing more can be read."""
    matrix = Matrix(words, sources, faults)
    return resolve_assignments(matrix, matrix.expand(), faults)


def resolve_assignments(matrix: Matrix, assignments: list[Assignment], faults: list[str]) -> list[ResolvedConfig]:
    resolver = Resolver(matrix)
    try:
        resolved = [(each, config) for each in assignments if (config := resolver.resolved(each, faults))]
    except BrokenConfigs as error:
        raise Faults([*faults, str(error)]) from None
    configs = [config for _, config in resolved]
    for revision, places in grouped(range(len(configs)), lambda place: configs[place].git).items():
        if revision and revision != WORKING_TREE and not faults:
            own = _at_revision(revision, matrix, [resolved[place] for place in places])
            for place, config in zip(places, own, strict=True):
                configs[place] = config
    return configs


def _at_revision(
    revision: str, matrix: Matrix, resolved: list[tuple[Assignment, ResolvedConfig]]
) -> list[ResolvedConfig]:
    """Raises UserError."""
    from axsweep.config.revision import checkout_for_configs, with_pipeline_of

    with checkout_for_configs(revision) as checkout:
        if not checkout:
            return [config for _, config in resolved]
        faults, own = list[str](), list[ResolvedConfig | None]()
        try:
            resolver = Resolver(matrix.in_checkout(checkout))
            own = [resolver.resolved(assignment, faults) for assignment, _ in resolved]
        except UserError as error:
            faults.append(str(error))
    if faults:
        raise Faults(f"in the configs of git={revision}: {fault}" for fault in faults)
    return [with_pipeline_of(config, its) for (_, config), its in zip(resolved, filter(None, own), strict=True)]


def describe_configs(words: Words, sources: ConfigSources, package: str | None = None) -> str:
    """Each point's resolved config, or the part of it under the key `package`, as one YAML document."""
    faults: list[str] = []
    documents: list[Any] = plain(resolve_configs(words, sources, faults))
    if faults:
        raise Faults(faults)
    for document in documents:
        del document["overridden"], document["reference_model"]
    if package and package != "_global_":
        if not is_known(package):
            raise unknown_key(package)
        for name in path_of(package)[0]:
            documents = [(document or {}).get(name) for document in documents]
    return redact(yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True))


def describe_defaults(words: Words, sources: ConfigSources) -> str:
    """Hydra's defaults list, as a table for each combination of group choices."""
    faults: list[str] = []
    matrix, tables = Matrix(words, sources, faults), []
    for overrides in dict.fromkeys(matrix.splitter.split(assignment).overrides for assignment in matrix.expand()):
        rows = [["Config path", "Package", "_self_", "Parent"], *matrix.composer.defaults_list(overrides)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        tables.append("".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows))
    if faults:
        raise Faults(faults)
    return "\n".join(f"Defaults List\n{table}" for table in tables)
