"""kombu's Redis transport, with the one connection option that it does not pass on."""

from typing import Any

from kombu.transport import redis


class RedisChannel(redis.Channel):
    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        parameters: dict[str, Any] = super()._connparams(asynchronous)  # type: ignore[misc]
        client: Any = self.connection.client
        if protocol := client.transport_options.get("protocol"):
            parameters["protocol"] = protocol
        return parameters


class RedisTransport(redis.Transport):
    Channel = RedisChannel
