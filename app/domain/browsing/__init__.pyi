from .brain import BrowsingBrain as BrowsingBrain
from .files import ReadableFiles as ReadableFiles
from .places import (
    CodePlace as CodePlace,
    excerpts as excerpts,
    places_defining as places_defining,
    places_in_traceback as places_in_traceback,
)
