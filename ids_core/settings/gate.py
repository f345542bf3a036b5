"""Settings for the promotion gate."""

from ids_core.settings.section import Section


class GateSettings(Section):
    pass
