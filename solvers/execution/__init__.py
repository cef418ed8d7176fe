"""Running a command under limits. A guard against accidents, and no sandbox."""
