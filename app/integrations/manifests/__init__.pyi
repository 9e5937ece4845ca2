from .node import (
    PACKAGE as PACKAGE,
    NodeManifest as NodeManifest,
    nearest_node_manifest as nearest_node_manifest,
    packages_for_npm as packages_for_npm,
)
from .python import (
    PythonManifest as PythonManifest,
    import_roots as import_roots,
    nearest_python_manifest as nearest_python_manifest,
)
from .repository import Repository as Repository, joined as joined, upward as upward
