problem_format_version: 2025-09
name: Sum
uuid: 0144850c-e94c-4752-a983-dd3d9bb0e93c
type: pass-fail
limits:
  time_limit: 2
