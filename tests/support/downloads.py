"""Downloads what late tests need while the early ones run: python -m tests.support.downloads"""

from app.core.settings import settings
from app.integrations.local_models.weights import gguf_file
from tests.journeys.test_real_model import SMALL_MODEL
from tests.support.node_packages import node_modules

if __name__ == "__main__":
    node_modules()
    gguf_file(SMALL_MODEL.removeprefix("local:"), settings().cache / "models")
