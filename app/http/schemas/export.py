"""The body of an export request. The command line validates with it too."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from app.http.schemas.fields import MAX_TOP_K, Description, ItemId, Name, any_case
from app.http.schemas.gallery import example
from index.search.export import Bystanders, Export
from models.config import Strict

# A form sends an empty text for a field that was left alone.
_blank_is_none = BeforeValidator(lambda value: None if isinstance(value, str) and not value.strip() else value)


class Chosen(Strict):
    id: ItemId
    score: float | None = None


class ExportRequest(Strict):
    model_config = example(
        description="a man in a grey hoodie", results=[{"id": 17, "score": 0.41}], reference="2027/0312"
    )

    description: Description | None = None
    results: list[Chosen] = Field(min_length=1, max_length=MAX_TOP_K)
    bystanders: Annotated[Bystanders, any_case] = Field("masked", description="Showing them goes on the audit record.")
    reference: Annotated[Name | None, _blank_is_none] = Field(None, description="A case number, for the recipient.")

    def export(self) -> Export:
        scores = {result.id: result.score for result in self.results}
        return Export(scores, self.description, self.bystanders, self.reference)
