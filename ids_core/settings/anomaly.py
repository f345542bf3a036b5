"""Settings for the anomaly detector."""

from ids_core.settings.section import Section


class AnomalySettings(Section):
    pass
