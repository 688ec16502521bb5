"""A student's notebook with every answer right."""

import nbformat

from course_kit.cells import is_answer_cell
from instructor.authoring.starters import make_starter


def build_solved_notebook(master):
    cells = filter(is_answer_cell, nbformat.read(master, as_version=4).cells)
    answers = {cell.metadata.nbgrader.grade_id: cell.source for cell in cells}
    notebook = make_starter(master)
    for cell in notebook.cells:
        cell.source = answers.get(cell.id, cell.source)
    return notebook
