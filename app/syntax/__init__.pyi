from .escapes import escape as escape, unescape_python as unescape_python
from .grammars import parse as parse
from .json_spans import (
    TextRange as TextRange,
    json_children as json_children,
    locate_in_json as locate_in_json,
)
from .languages import Language as Language, language_of as language_of
from .modules import (
    Unreadable as Unreadable,
    code_cells as code_cells,
    decode_source as decode_source,
    is_notebook as is_notebook,
    read_module as read_module,
    read_source as read_source,
)
from .tree import (
    ANY_KEY as ANY_KEY,
    CONSTRUCTORS as CONSTRUCTORS,
    DEFAULT_EXPORT as DEFAULT_EXPORT,
    FALSE as FALSE,
    SUPER as SUPER,
    UNKNOWN as UNKNOWN,
    CallExpression as CallExpression,
    Class as Class,
    DocstringLayout as DocstringLayout,
    Each as Each,
    Either as Either,
    Expr as Expr,
    Function as Function,
    Hole as Hole,
    ImportedName as ImportedName,
    Items as Items,
    Joined as Joined,
    LexicalScope as LexicalScope,
    MappingLiteral as MappingLiteral,
    MemberAccess as MemberAccess,
    Module as Module,
    Name as Name,
    OfType as OfType,
    Parameter as Parameter,
    Reach as Reach,
    StringLiteral as StringLiteral,
    This as This,
    import_name as import_name,
    last_name as last_name,
)
