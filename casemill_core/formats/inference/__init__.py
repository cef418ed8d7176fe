"""Finds the format of a file from the file itself. docs/formats.md describes the method."""

from casemill_core.formats.inference.ranking import Inference, infer

__all__ = ["Inference", "infer"]
