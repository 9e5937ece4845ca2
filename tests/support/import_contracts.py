"""A contract for import-linter: a package is imported only through its public module."""

from importlinter import Contract, ContractCheck, fields, output


class PublicModules(Contract):
    """Outside the listed packages, nothing imports a module that lies inside one."""

    packages = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        packages = {name for each in self.packages for name in graph.find_matching_modules(each)}
        breaches = sorted(
            f"{importer} imports {module}. Import from {package}, and see its __init__.pyi."
            for package in packages
            for module in graph.find_descendants(package)
            for importer in graph.find_modules_that_directly_import(module)
            if not f"{importer}.".startswith(f"{package}.")
        )
        return ContractCheck(kept=not breaches, metadata={"breaches": breaches})

    def render_broken_contract(self, check):
        for breach in check.metadata["breaches"]:
            output.print_error(breach, bold=False)
