"""All scenes. A new module of scenes is an entry here."""

from benchmarks.scenes import case_files, chance, code_edits, scorers

SIMULATED = chance.SCENES
REAL = [*scorers.SCENES, *case_files.SCENES, *code_edits.SCENES]
