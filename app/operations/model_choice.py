"""The model that diagnoses, proposes, writes cases and judges."""

from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName, ModelProvider
from app.domain.overview import ModelInForce, model_in_force, start_test
from app.domain.preferences import clear_brain, store_brain
from app.domain.tasks import Task
from app.integrations.brains import Price
from app.operations.operation import Context, operation
from schemas.model_choice import ModelChoiceSchema, SetModelSchema
from schemas.tasks import TaskSchema


@operation("GET /api/model", reply=ModelChoiceSchema)
def get_model(context: Context) -> ModelInForce:
    """Show the model that tasks use when their request names none, and its last test."""
    return model_in_force(context.session)


@operation("POST /api/model", request=SetModelSchema, reply=ModelChoiceSchema)
def set_model(
    context: Context,
    provider: str,
    name: str | None,
    url: str | None,
    api_key: str | None,
    input_price: float | None,
    output_price: float | None,
    test: bool,
) -> ModelInForce:
    """Store the model for new tasks, in place of the environment's.

    Its key is encrypted, and never returned. The reply's `test` is a task to follow.
    """
    model = (
        ModelName(ModelProvider(provider), name) if name else ModelName.parse(DEFAULT_LOCAL_MODEL)
    )
    price = (
        None if input_price is None or output_price is None else Price(input_price, output_price)
    )
    store_brain(context.session, model, url, api_key, price, context.caller.name)
    if test:
        start_test(context.session)
    return model_in_force(context.session)


@operation("POST /api/model/test", reply=TaskSchema, status=202)
def test_model(context: Context) -> Task:
    """Start a task that asks the model in force for one word.

    That is a paid call of a few tokens. A local model is downloaded and loaded first.
    """
    return start_test(context.session)


@operation("POST /api/model/clear", reply=ModelChoiceSchema)
def clear_model(context: Context) -> ModelInForce:
    """Delete the stored model and its key, so that new tasks use the environment's."""
    clear_brain(context.session, context.caller.name)
    return model_in_force(context.session)
