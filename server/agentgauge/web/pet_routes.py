"""The route for the pet's settings."""

import asyncio

from agentgauge.model.session import Wire
from agentgauge.web.api import Api


class PetSettingsOutcome(Wire, frozen=True, kw_only=True):
    messages: list[str]


def register(api: Api) -> None:
    api.add("POST", "/api/pet-settings", set_pet)


async def set_pet(body: dict[str, bool | float]) -> PetSettingsOutcome:
    """Changes the keys of `[pet]` in config.toml that the body names."""
    from agentgauge.setup import pet_settings

    return PetSettingsOutcome(messages=await asyncio.to_thread(pet_settings.save, body))
