from .commands import (
    Command as Command,
    OutputCapReached as OutputCapReached,
    Pipes as Pipes,
    Transcript as Transcript,
    failure_of as failure_of,
    transcribe as transcribe,
)
from .loopback import (
    LoopbackServer as LoopbackServer,
    Request as Request,
    Response as Response,
    json_response as json_response,
    refusal as refusal,
)
from .pythons import (
    CALLABLE_HOST as CALLABLE_HOST,
    Interpreter as Interpreter,
    folders_installed_in as folders_installed_in,
    has_venv as has_venv,
    inspect_python as inspect_python,
    loaned_venv as loaned_venv,
    python_for as python_for,
    ratchets_interpreter as ratchets_interpreter,
    venv_in as venv_in,
)
