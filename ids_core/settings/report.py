"""Settings for the nightly report and its delivery."""

from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from ids_core.settings.section import Section

MailAddress = Annotated[str, Field(pattern=r"^[!#-'*+\-./0-9=?A-Z^-~]+@[A-Za-z0-9.\-]+$")]


class ReportSettings(Section):
    gap_minutes: float = Field(default=60, gt=0, le=525_600)
    crowd: int = Field(default=3, ge=2)
    max_incidents: int = Field(default=2000, ge=1)
    max_anomalies: int = Field(default=10, ge=1)
    detailed_incidents: int = Field(default=50, ge=0)
    silent_days: int = Field(default=1, ge=1)
    stale_model_days: int = Field(default=30, ge=1)
    drifted_share: float = Field(default=0.3, gt=0, le=1)


class CooldownDays(Section):
    high: int = Field(default=1, ge=0, le=365)
    medium: int = Field(default=3, ge=0, le=365)
    low: int = Field(default=7, ge=0, le=365)


class NotifySettings(Section):
    smtp_host: str | None = None
    smtp_port: int = Field(default=587, ge=1, le=65535)
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_user: str | None = None
    smtp_password: SecretStr | None = None
    mail_from: MailAddress | None = None
    mail_to: tuple[MailAddress, ...] = ()
    webhook_url: SecretStr | None = None  # a chat service's webhook address is its password
    webhook_secret: SecretStr | None = None
    timeout_seconds: float = Field(default=30, gt=0)
    cooldown_days: CooldownDays = CooldownDays()
    quiet_nights: bool = False

    @field_validator("webhook_url")
    @classmethod
    def _http(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(HttpUrl(url.get_secret_value())))
        except ValueError:
            raise ValueError("expected an http:// or https:// address") from None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        mail = self.smtp_host, self.mail_from, self.mail_to
        if any(mail) and not all(mail):
            raise ValueError("mail needs all of smtp_host, mail_from and mail_to")
        if bool(self.smtp_user) != bool(self.smtp_password):
            raise ValueError("smtp_user and smtp_password go together")
        if self.smtp_password and self.smtp_security == "none":
            raise ValueError('smtp_security "none" would send smtp_password unencrypted')
        return self
