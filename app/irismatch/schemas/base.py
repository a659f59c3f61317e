"""What every request and answer is built from."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)

from irismatch import options
from irismatch.errors import InvalidRequest

__all__ = [
    "DEFAULT_GALLERY",
    "MAX_IMAGES",
    "MAX_REQUEST_BYTES",
    "MAX_TEXT",
    "Answer",
    "GalleryName",
    "InGallery",
    "Limited",
    "Paged",
    "Rate",
    "Request",
    "RowId",
    "Text",
    "Time",
    "clean_text",
    "explain_invalid",
]

DEFAULT_GALLERY = options.GALLERY.default
MAX_IMAGES = 10
MAX_REQUEST_BYTES = 64 * 2**20
MAX_TEXT = 128


def clean_text(text: str) -> str:
    """Printable text in one Unicode form, so that both spellings of an accent are one name."""
    text = unicodedata.normalize("NFC", text)
    if not text.strip() or len(text) > MAX_TEXT:
        raise ValueError(f"must be 1 to {MAX_TEXT} characters, and not only spaces")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text):
        raise ValueError("must be printable text, without control characters or line breaks")
    return text


def _refuse_number(value: object) -> object:
    """Pydantic would read 2027 or 20270301 as seconds since 1970."""
    if isinstance(value, int | float) or (isinstance(value, str) and "-" not in value[1:]):
        raise ValueError("must be a date or a time in ISO 8601, such as 2027-03-01 or 2027-03-01T18:00+01:00")
    return value


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("must be within the years 1 to 9999") from None


def option(shared: options.Option[Any], **limits: Any) -> Any:
    """The field for an option that the commands have too."""
    return Field(default=shared.default, description=shared.description, **limits)


def explain_invalid(errors: Any) -> str:
    """One line for pydantic's list of errors. It leaves out the values, which may be images."""
    causes = []
    for error in errors:
        field = next((part for part in reversed(error["loc"]) if isinstance(part, str)), None)
        cause = "no such field; check its spelling" if error["type"] == "extra_forbidden" else error["msg"]
        causes.append((f"{field[:MAX_TEXT]}: " if field else "") + cause.removeprefix("Value error, "))
    return "; ".join(causes[:5]) + "."


Text = Annotated[
    str, AfterValidator(clean_text), Field(json_schema_extra={"minLength": 1, "maxLength": MAX_TEXT})
]
GalleryName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Rate = Annotated[float, Field(ge=1e-12, le=0.1, allow_inf_nan=False)]
Time = Annotated[datetime, BeforeValidator(_refuse_number), AfterValidator(_in_utc)]
"""One without a zone is in UTC, and a date is its first moment."""
RowId = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


# A command uses few of the models, and building them all would take a tenth of its time.
_CONFIG = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)


class Request(BaseModel):
    """Building one from bad values raises `InvalidRequest`."""

    model_config = _CONFIG | ConfigDict(extra="forbid")

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_invalid(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            raise InvalidRequest(explain_invalid(error.errors())) from None

    def _at_most_one(self, first: str, second: str) -> None:
        if getattr(self, first) is not None and getattr(self, second) is not None:
            raise InvalidRequest(f"Send either {first} or {second}, not both.")


class InGallery(Request):
    gallery: GalleryName = option(options.GALLERY)


class Limited(Request):
    limit: int = Field(default=50, ge=1, le=1000)
    """The most to list on one page."""


class Paged(Limited):
    cursor: RowId | None = None
    """The previous page's `next_cursor`."""


class Answer(BaseModel):
    model_config = _CONFIG | ConfigDict(json_schema_serialization_defaults_required=True)
