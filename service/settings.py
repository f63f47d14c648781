"""Settings, read from the environment and validated once at startup."""

import ipaddress
import os
import re
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import parse_qsl, urlencode, urlsplit
lazy import base64
lazy import difflib
lazy import importlib.util
lazy import ssl

from email_validator import validate_email
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
lazy from cryptography.hazmat.primitives.serialization import load_der_public_key

from engines.message_languages import SOURCE_LANGUAGE, list_installed_languages, match_language_tag
from service.mail_hosts import find_mail_host
from service.sanitization import sanitize_line

PRACTICE_ADDRESS = "play@camelpost.example"
# Their sign-in mail goes to the built-in mailbox, which only the operator's browser can open.
PRACTICE_ADMIN = "keeper@camelpost.example"
# The domain of the demo's players. Mail to it is never sent to a relay.
DEMO_DOMAIN = "demo.camelpost.example"
DEFAULT_CLUB_NAME = "Camelpost"
MAX_CLUB_NAME_LENGTH = 60
MIN_SECRET_KEY_LENGTH = 32
# A reply address is this, a plus and a 34-character token, and may be 64 characters long.
MAX_LOCAL_PART_LENGTH = 29
REDIS_TLS_ADVICE = (
    "Set CAMELPOST_REDIS_TLS to the path of the CA's PEM file, "
    "or to 'unverified' if the provider publishes none, as on Heroku."
)
_URL_SCHEMES = {
    "database_url": ("postgres", "postgresql", "sqlite"),
    "redis_url": ("redis", "rediss"),
    "smtp_url": ("smtp", "smtps"),
    "imap_url": ("imap", "imaps"),
    "base_url": ("http", "https"),
}
# A 20-connection database, less a read and a write connection for a command such as `camelpost backup`.
CONNECTION_BUDGET = 18
_CPU_COUNT = os.cpu_count() or 1
_PERIOD_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


class SettingsError(Exception):
    """The configuration is invalid. The message is one line that says what to change."""


class SendRate(NamedTuple):
    max_emails: int
    period: timedelta


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_certificate_error(error: Exception) -> bool:
    """The Redis clients wrap ssl.SSLCertVerificationError, and keep only its message."""
    return "CERTIFICATE_VERIFY_FAILED" in str(error)


def normalize_address(text: str) -> str:
    """Return the canonical form that is stored and compared. Raises ValueError if `text` is invalid."""
    validated = validate_email(
        text.strip(), check_deliverability=False, test_environment=True, allow_smtputf8=False
    )
    return str(validated.ascii_email).lower()


def _get_connection_share(values: dict[str, Any]) -> int:
    """Divide CONNECTION_BUDGET among the web and worker processes and one scheduler, at least 2 each."""
    process_count: int = values.get("web_concurrency", 1) + values.get("workers", 1) + 1
    return max(CONNECTION_BUDGET // process_count, 2)


def _get_host_limit(name: str, values: dict[str, Any]) -> Any:
    mail_host = find_mail_host(values.get("smtp_url"))
    return getattr(mail_host, name) if mail_host else None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CAMELPOST_",
        validate_by_name=True,
        frozen=True,
    )

    host: str = Field(default="127.0.0.1", validation_alias="HOST")
    port: int = Field(default=8000, validation_alias="PORT", ge=1, le=65535)
    database_url: str | None = Field(default=None, validation_alias="DATABASE_URL", repr=False)
    # Declared before redis_url, whose validator reads it.
    redis_tls: str | None = None
    redis_url: str | None = Field(default=None, validation_alias="REDIS_URL", repr=False)
    smtp_url: str | None = Field(default=None, validation_alias="SMTP_URL", repr=False)
    imap_url: str | None = Field(default=None, validation_alias="IMAP_URL", repr=False)

    data_dir: Path = Path("camelpost-data")
    base_url: str | None = None
    address: str = PRACTICE_ADDRESS
    club_name: str = DEFAULT_CLUB_NAME
    language: str = SOURCE_LANGUAGE
    admins: Annotated[tuple[str, ...], NoDecode] = Field(
        default_factory=lambda values: () if values.get("smtp_url") else (PRACTICE_ADMIN,)
    )
    signup: Literal["invite", "open"] | None = None
    secret_key: SecretStr | None = Field(default=None, min_length=MIN_SECRET_KEY_LENGTH)
    old_secret_key: SecretStr | None = None
    inbound_secret: SecretStr | None = Field(default=None, min_length=16)
    mailgun_signing_key: SecretStr | None = None
    sendgrid_public_key: SecretStr | None = None
    ses_topic_arns: Annotated[tuple[str, ...], NoDecode] = ()
    # BUCKET, or BUCKET/PREFIX.
    ses_bucket: str | None = None
    dkim_selector: str | None = None
    # An IP address and a port.
    dns_server: Annotated[tuple[str, int] | None, NoDecode] = None
    metrics_token: SecretStr | None = Field(default=None, min_length=16)
    # Both default to the limits of a recognised SMTP_URL host, and apply to all processes together.
    send_rate: Annotated[SendRate | None, NoDecode] = Field(
        default_factory=partial(_get_host_limit, "send_rate")
    )
    smtp_connections: int | None = Field(default_factory=partial(_get_host_limit, "max_connections"), ge=1)
    # None trusts one proxy, and only at a loopback or private address.
    proxies: int | None = Field(default=None, ge=0, le=5)
    workers: int = Field(default=min(_CPU_COUNT, 2), ge=1, le=32)
    # Half the cores, which leaves the rest to the worker and the database.
    web_concurrency: int = Field(
        default=min(max(_CPU_COUNT // 2, 1), 4), validation_alias="WEB_CONCURRENCY", ge=1
    )
    # PostgreSQL connections of each process. Declared after the process counts, which the defaults read.
    read_pool_size: int = Field(
        default_factory=lambda earlier: (_get_connection_share(earlier) + 1) // 2, ge=1, le=100
    )
    write_pool_size: int = Field(
        default_factory=lambda earlier: _get_connection_share(earlier) // 2, ge=1, le=100
    )
    # Pairs of a host and a port. A port of None means the scheme's default.
    webhook_private_hosts: Annotated[frozenset[tuple[str, int | None]], NoDecode] = frozenset()
    keep_days: int = Field(default=30, ge=4, le=36500)
    log_level: str = "INFO"

    @model_validator(mode="before")
    @classmethod
    def _strip_values(cls, raw_values: dict[str, Any]) -> dict[str, Any]:
        """A file saved with CRLF leaves a carriage return on each value, and in each blank one."""
        values = {
            name: value.strip() if isinstance(value, str) else value for name, value in raw_values.items()
        }
        return {name: value for name, value in values.items() if value != ""}

    @field_validator("signup", mode="before")
    @classmethod
    def _normalize_case(cls, word: Any) -> Any:
        return word.lower() if isinstance(word, str) else word

    @field_validator(*_URL_SCHEMES)
    @classmethod
    def _validate_url(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url is None:
            return None
        try:
            parts, schemes = urlsplit(url), _URL_SCHEMES[str(info.field_name)]
            parts.port  # noqa: B018
        except ValueError:
            # The library's own message would quote a part of the password.
            raise ValueError("it is not a URL; percent-encode any / ? # [ or ] in a password") from None
        if parts.scheme not in schemes:
            raise ValueError("it must begin with " + " or ".join(f"{scheme}://" for scheme in schemes))
        if parts.scheme == "sqlite" and (parts.netloc or parts.query or parts.path in ("", "/", "/:memory:")):
            raise ValueError("it must name a file, as in sqlite:////var/lib/camelpost/club.sqlite3")
        if info.field_name == "imap_url" and not (parts.username and parts.password != ""):
            raise ValueError(
                "it needs a login, as in imaps://USER:PASSWORD@HOST, or imaps://USER@HOST for OAuth"
            )
        if not parts.hostname and info.field_name != "database_url":
            raise ValueError("it names no host")
        return url

    @field_validator("redis_tls")
    @classmethod
    def _validate_redis_tls(cls, value: str | None) -> str | None:
        if value is None or value.lower() in ("verify", "unverified"):
            return value and value.lower()
        try:
            ssl.create_default_context(cafile=value)
        except OSError:
            raise ValueError("it must be verify, unverified or the path of a readable PEM CA file") from None
        return str(Path(value).resolve())

    @field_validator("redis_url")
    @classmethod
    def _apply_redis_tls(cls, url: str | None, info: ValidationInfo) -> str | None:
        """Kombu and redis-py have opposite TLS defaults, but both read these query parameters."""
        mode = info.data.get("redis_tls")
        if url is None:
            return None
        if (parts := urlsplit(url)).scheme != "rediss":
            if mode:
                raise ValueError("with CAMELPOST_REDIS_TLS set, it must begin with rediss://")
            return url
        query = dict(parse_qsl(parts.query))
        if mode:
            query.pop("ssl_check_hostname", None)
            query["ssl_cert_reqs"] = "none" if mode == "unverified" else "required"
            if mode not in ("verify", "unverified"):
                query["ssl_ca_certs"] = mode
        # Celery's documentation writes CERT_NONE, which redis-py rejects.
        is_unverified = query.get("ssl_cert_reqs", "").lower() in ("none", "cert_none")
        query["ssl_cert_reqs"] = "none" if is_unverified else "required"
        return parts._replace(query=urlencode(query)).geturl()

    @field_validator("base_url")
    @classmethod
    def _validate_base_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError("it must have no path, as in https://play.example.org")
        if parts.scheme == "http" and not is_loopback(parts.hostname):
            raise ValueError("links are credentials, so it must begin with https:// unless it is on loopback")
        return url.rstrip("/")

    @field_validator("address")
    @classmethod
    def _validate_service_address(cls, text: str) -> str:
        address = normalize_address(text)
        local = address.partition("@")[0]
        if "+" in local or len(local) > MAX_LOCAL_PART_LENGTH:
            raise ValueError(f"the part before the @ may have {MAX_LOCAL_PART_LENGTH} characters, and no +")
        return address

    @field_validator("club_name")
    @classmethod
    def _validate_club_name(cls, text: str) -> str:
        name = sanitize_line(text)
        if not 0 < len(name) <= MAX_CLUB_NAME_LENGTH:
            raise ValueError(f"it needs 1 to {MAX_CLUB_NAME_LENGTH} characters, and it has {len(name)}")
        return name

    @field_validator("language")
    @classmethod
    def _validate_language(cls, tag: str) -> str:
        if language := match_language_tag(tag):
            return language
        raise ValueError(f"it must be one of {', '.join(list_installed_languages())}")

    @field_validator("admins", mode="before")
    @classmethod
    def _parse_admin_addresses(cls, value: Any) -> tuple[str, ...]:
        addresses = []
        for word in re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value:
            try:
                addresses.append(normalize_address(word))
            except ValueError:
                raise ValueError(
                    f"'{word}' is not a mail address; separate bare addresses with commas"
                ) from None
        return tuple(addresses)

    @field_validator("webhook_private_hosts", mode="before")
    @classmethod
    def _parse_private_hosts(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        hosts = set()
        for entry in re.findall(r"[^\s,;]+", value.lower()):
            match = re.fullmatch(r"(?:([a-z0-9_.-]+?)\.?|\[([0-9a-f:]+)\])(?::([0-9]{1,5}))?", entry)
            if not match or not 0 < int(match[3] or 1) < 65536:
                raise ValueError("list each host as NAME or NAME:PORT, with no scheme, path or wildcard")
            hosts.add((match[1] or str(ipaddress.IPv6Address(match[2])), int(match[3]) if match[3] else None))
        return hosts

    @field_validator("ses_topic_arns", mode="before")
    @classmethod
    def _parse_topic_arns(cls, value: Any) -> tuple[str, ...]:
        arns = tuple(re.findall(r"[^\s,;]+", value) if isinstance(value, str) else value)
        if not all(re.fullmatch(r"arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]+", arn) for arn in arns):
            raise ValueError("write each topic as in arn:aws:sns:eu-west-1:123456789012:camelpost")
        if arns and not importlib.util.find_spec("boto3"):
            raise ValueError("it needs boto3, so install Camelpost with its extra: pip install '.[ses]'")
        return arns

    @field_validator("ses_bucket")
    @classmethod
    def _validate_bucket(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        if not (match := re.fullmatch(r"(?:s3://)?([a-z0-9.-]{3,63}(?:/.*)?)", value)):
            raise ValueError("write it as BUCKET or BUCKET/PREFIX")
        if not (info.data.get("ses_topic_arns") and info.data.get("smtp_url")):
            raise ValueError("it needs CAMELPOST_SES_TOPIC_ARNS and SMTP_URL too")
        return match[1]

    @field_validator("dkim_selector")
    @classmethod
    def _validate_dkim_selector(cls, value: str | None) -> str | None:
        """Providers show the record's whole name, which operators then paste."""
        selector = value and value.partition("._domainkey")[0]
        if selector is not None and not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*", selector, re.ASCII):
            raise ValueError("it must be the part of the DKIM record's name before ._domainkey")
        return selector

    @field_validator("dns_server", mode="before")
    @classmethod
    def _parse_dns_server(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        try:
            parts = urlsplit(f"//[{value}]" if value.count(":") > 1 and "[" not in value else f"//{value}")
            return str(ipaddress.ip_address(parts.hostname or "")), parts.port or 53
        except ValueError:
            raise ValueError("it must be an IP address, optionally with a port") from None

    @field_validator("sendgrid_public_key")
    @classmethod
    def _validate_public_keys(cls, keys: SecretStr | None) -> SecretStr | None:
        if not keys:
            return None
        try:
            for key in keys.get_secret_value().split(","):
                load_der_public_key(base64.b64decode(key))
        except ValueError:
            raise ValueError("copy the verification key, which begins with MFkw, from SendGrid") from None
        return keys

    @field_validator("send_rate", mode="before")
    @classmethod
    def _parse_send_rate(cls, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if not (rate := re.fullmatch(rf"\s*([1-9]\d*)\s*/\s*({'|'.join(_PERIOD_SECONDS)})\s*", text.lower())):
            raise ValueError("write it as in 500/day, with second, minute, hour or day")
        return SendRate(int(rate[1]), timedelta(seconds=_PERIOD_SECONDS[rate[2]]))

    @field_validator("log_level")
    @classmethod
    def _validate_log_level(cls, level: str) -> str:
        if level.upper() not in ("DEBUG", "INFO", "WARNING", "ERROR"):
            raise ValueError("it must be DEBUG, INFO, WARNING or ERROR")
        return level.upper()

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if self.smtp_url and self.address == PRACTICE_ADDRESS and "address" not in self.model_fields_set:
            raise ValueError("With SMTP_URL, set CAMELPOST_ADDRESS to the service's own address.")
        if self.imap_url and not self.smtp_url:
            raise ValueError("With IMAP_URL, set SMTP_URL too, or answers to real mail would never be sent.")
        if any(map(self.is_own_address, self.admins)):
            raise ValueError("CAMELPOST_ADMINS contains the service's own address. List a person's address.")
        if self.on_postgres and not self.secret_key:
            raise ValueError(
                "With PostgreSQL, set CAMELPOST_SECRET_KEY, so that every process has the same key."
            )
        return self

    @property
    def on_postgres(self) -> bool:
        return (self.database_url or "").startswith("postgres")

    @property
    def sqlite_file(self) -> Path | None:
        if self.on_postgres:
            return None
        configured_path = (self.database_url or "").partition(":///")[2]
        return Path(configured_path or self.data_dir / "camelpost.sqlite3").resolve()

    @property
    def practice(self) -> bool:
        """Mail goes to the built-in mailbox, and none leaves this machine."""
        return self.smtp_url is None

    @property
    def listening_url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    @property
    def local_url(self) -> str:
        """The service's URL for a browser on this machine."""
        return f"http://localhost:{self.port}" if self.host in ("0.0.0.0", "::") else self.listening_url

    @property
    def site(self) -> str | None:
        """The base URL of links in mail. None when the service is mail-only."""
        return self.base_url or (self.listening_url if self.practice else None)

    @property
    def open_signup(self) -> bool:
        return self.signup == "open" if self.signup else self.practice

    @property
    def domain(self) -> str:
        return self.address.partition("@")[2]

    def is_own_address(self, address: str) -> bool:
        return re.sub(r"\+[^@]*@", "@", address) == self.address


def get_variable_name(field: str) -> str:
    return str(Settings.model_fields[field].validation_alias or f"CAMELPOST_{field.upper()}")


def _reject_misspelled_variables() -> None:
    """A misspelled setting would silently use its default, such as an empty data directory."""
    fields = [name.upper() for name in Settings.model_fields]
    for variable in os.environ:
        prefix, _, name = variable.upper().partition("_")
        # Kubernetes names variables after each service, and the tests have their own.
        if (
            prefix == "CAMELPOST"
            and name not in fields
            and not name.startswith(("SERVICE_", "PORT_", "TEST_"))
        ):
            for suggestion in difflib.get_close_matches(name, fields, n=1, cutoff=0.5):
                raise SettingsError(
                    f"{variable} is not a setting. Did you mean {get_variable_name(suggestion.lower())}?"
                )


def load_settings() -> Settings:
    _reject_misspelled_variables()
    try:
        return Settings()
    except ValidationError as error:
        first_error = error.errors()[0]
        cause = first_error["msg"].removeprefix("Value error, ")
        if not first_error["loc"]:
            raise SettingsError(cause) from None
        name = str(first_error["loc"][0])
        variable = get_variable_name(name) if name in Settings.model_fields else name
        cause = cause.replace("items after validation", "characters").rstrip(".")
        raise SettingsError(f"{variable} is invalid: {cause[0].lower()}{cause[1:]}.") from None
