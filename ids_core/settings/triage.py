"""Settings for severity and drafting."""

from ids_core.settings.section import Section


class TriageSettings(Section):
    pass


class LlmSettings(Section):
    pass
