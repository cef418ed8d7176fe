"""Names that have moved to casemill_core.file_names."""

from casemill_core.file_names import is_litter, natural, stem

__all__ = ["is_litter", "natural", "stem"]
