"""The check of a program that runs on the whole file first, and alone only where it must."""
