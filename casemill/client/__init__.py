"""The Python client. It needs httpx and nothing of the server's side."""

from casemill.client.handles import Client, Job

__all__ = ["Client", "Job"]
