"""Running, grading and diagnosing programs. It needs no queue, database or HTTP."""
