"""Finds the format of a file from the file itself. docs/formats.md describes the method."""

from solvers.formats.inference.ranking import Inference, infer

__all__ = ["Inference", "infer"]
