"""Settings for attacks and hardening."""

from ids_core.settings.section import Section


class RobustnessSettings(Section):
    pass
