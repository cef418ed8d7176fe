"""Running the program under test: on a case, on a range of cases, on the whole file."""
