problem_format_version: 2025-09
name: Guess
uuid: 31b4473a-9afc-4500-9352-c2ea45f03d9b
type: interactive
limits:
  time_limit: 2
