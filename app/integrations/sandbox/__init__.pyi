from .choice import chosen_sandbox as chosen_sandbox, sandboxed as sandboxed
from .confinement import Confinement as Confinement
