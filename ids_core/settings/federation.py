"""Settings for federated training."""

from ids_core.settings.section import Section


class FederationSettings(Section):
    pass
