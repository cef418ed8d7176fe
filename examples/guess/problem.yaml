problem_format_version: 2025-09
name: Guess the number
uuid: 3f1c0a52-7b0e-4d55-8a6e-91c4d2b7e6a0
type: interactive
limits:
  time_limit: 1
