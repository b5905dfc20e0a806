"""`[integrity]`."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import model_validator

from pinneapple_check.config.values import PathText
from pinneapple_check.schema import TEXT, Several, Table, read_with, shown


def _read_pickle_name(value: Any) -> str:
    name = str(value).strip().replace(":", ".")
    if "." not in name or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f'found {shown(value)}, expected one exact name, such as "my_package.layers.Scaler"')
    return name


class IntegritySpec(Table):
    manifest: PathText | None = None
    public_key: PathText | None = None
    signed: Several[PathText] = ()
    allow_pickle: Several[Annotated[str, read_with(_read_pickle_name, TEXT)]] = ()

    @model_validator(mode="after")
    def _key_and_files(self) -> Self:
        if self.signed and not self.public_key:
            raise ValueError('`signed` needs the key to verify with: add public-key = "release.pub"')
        if self.public_key and not self.signed:
            raise ValueError('`public-key` verifies nothing alone: add signed = ["models/*.onnx"]')
        return self
