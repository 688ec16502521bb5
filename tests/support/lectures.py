"""Execute a lecture's cells in the test process, which has the imports cached."""

import ast
import contextlib
import io


def execute_cell(source, namespace):
    """Return what Jupyter would show: the printed text and the last expression."""
    tree = ast.parse(source)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            exec(compile(tree, "<cell>", "exec"), namespace)  # noqa: S102
            value = eval(ast.unparse(last), namespace) if last else None
        except Exception as error:
            error.add_note(f"In the cell:\n{source}")
            raise
        if value is not None:
            print(repr(value))
    return output.getvalue()
