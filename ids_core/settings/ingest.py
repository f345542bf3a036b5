"""Settings for sources and their ingestion."""

from ids_core.settings.section import Section


class SourceSettings(Section):
    pass


class IngestSettings(Section):
    pass
