"""Deciding whether what a program printed is right, case by case."""
