"""Settings for the nightly report and its delivery."""

from ids_core.settings.section import Section


class ReportSettings(Section):
    pass


class NotifySettings(Section):
    pass
