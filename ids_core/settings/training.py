"""Settings for training."""

from ids_core.settings.section import Section


class TrainingSettings(Section):
    pass
