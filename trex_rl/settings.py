"""The base of every checked group of settings.

Values that users see live in `conf/`. A default in a class is frozen: trial ids leave out
values that equal it, so a key added later must default to the behaviour from before it existed.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from trex_rl.errors import BadInputError, unknown


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _as_span(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("The low end should come first")
    return span


Number = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
Span = Annotated[
    tuple[NonNegative, NonNegative], BeforeValidator(_as_span), AfterValidator(_ordered)
]
"""A number, or `[low, high]` to draw from."""
Range = Annotated[tuple[Number, Number], BeforeValidator(_as_span), AfterValidator(_ordered)]
"""The same, with either sign."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def group(cls, key: str) -> "type[Settings] | None":
        """The class of a key that has keys of its own."""
        default = cls.model_fields[key].default if key in cls.model_fields else None
        return type(default) if isinstance(default, Settings) else None

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check `values`; a complaint names the key as the user types it, under `prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem.get("ctx", {}).get("error")
            if isinstance(cause, BadInputError):
                raise cause from None
            key = prefix + ".".join(str(part) for part in problem["loc"] if isinstance(part, str))
            if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
                message = unknown("key", key, (prefix + name for name in cls.model_fields))
            elif problem["type"] == "missing" and isinstance(problem["loc"][-1], str):
                message = f"{key} needs a value."
            else:
                reason = problem["msg"].removeprefix("Value error, ")
                message = f"{key}={problem['input']}: {reason}."
                given = problem["input"]
                wants_one = not problem["type"].startswith(("too_", "value_error"))
                if isinstance(given, list) and len(given) > 1 and wants_one:
                    choices = ",".join(map(str, given))
                    message += f" To sweep them, leave out the brackets: {choices}."
            raise BadInputError(message) from None
