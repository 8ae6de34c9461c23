"""The body of every error."""

from pydantic import BaseModel, Field

from models.support.errors import Code


class WrongField(BaseModel):
    name: str = Field(description="Empty if it is the request as a whole.", examples=["top_k"])
    message: str = Field(examples=["Input should be less than or equal to 1000"])
    allowed: list[str] = Field(
        [], description="For an unknown field: those that there are.", exclude_if=lambda names: not names
    )


class Problem(BaseModel):
    detail: str = Field(
        description="For people. Its wording may change.",
        examples=["body.top_k: Input should be less than or equal to 1000"],
    )
    code: Code = Field(description="For programs. A code keeps its meaning, and new ones may be added.")
    fields: list[WrongField] = Field([], exclude_if=lambda fields: not fields)
