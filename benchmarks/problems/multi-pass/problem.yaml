problem_format_version: 2025-09
name: Spell
uuid: ca732641-5811-4577-91ae-6dcbd1d2cce8
type: multi-pass
limits:
  time_limit: 2
