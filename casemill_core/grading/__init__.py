"""Gives a program its result on a test: comparison, checkers, interactors and scores."""
