"""Which languages a pack needs, as far as its problem.toml shows."""

import re

from casemill_core.execution.languages import language_of, languages
from casemill_core.problems.packs.manifest import Manifest

_WORD = re.compile(r"[\w.+/-]+")


def languages_needed(manifest: Manifest) -> list[str]:
    """Its source's, and those whose tools or source files its commands start. Runs nothing."""
    found = {manifest.source.language} if manifest.source else set()
    if manifest.python:
        found.add("python")
    programs = (manifest.build, manifest.command, manifest.checker, manifest.interactor)
    for program in filter(None, programs):
        words = set(_WORD.findall(" ".join(program.words)))
        found |= {each.name for each in languages().values() if words.intersection(each.tools)}
        if language := language_of(program.words[0]):
            found.add(language.name)
    return sorted(found)
