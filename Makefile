# Each target is one `python -m` command, which is what to type where there is no make.
PYTHON ?= python3.15
PEER_PYTHON ?= python3.14
RUN := .venv/bin/python -m
READY := .venv/.installed
WEEKS = $(if $(THROUGH),--through "$$THROUGH")

.PHONY: book pdf test lint lab sync handout publish solutions grade mark calibrate planted bench

book: $(READY)
	$(RUN) instructor.book $(WEEKS) $(if $(URL),--url "$$URL")

pdf: $(READY)
	$(RUN) instructor.pdf $(WEEKS)

test: $(READY)
	$(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(RUN) instructor.lint

lab: $(READY)
	$(RUN) course_kit.lab

sync: $(READY)
	$(RUN) instructor.sync

handout: $(READY)
	$(RUN) instructor.handout $(WEEKS)

publish: $(READY)
	$(RUN) instructor.publish $(WEEKS) $(if $(REPOSITORY),--repository "$$REPOSITORY")

solutions: $(READY)
	$(RUN) instructor.solutions $(SET)

grade: $(READY)
	$(RUN) instructor.grade "$$SUBMISSIONS" $(if $(ROSTER),--roster "$$ROSTER")

mark: $(READY)
	$(RUN) instructor.mark

calibrate: $(READY)
	$(RUN) tests.studies.calibration

planted: $(READY)
	$(RUN) tests.studies.planted_bugs

bench: $(READY) .venv-bench/.installed
	$(RUN) tests.benchmarks $(SECTIONS) $(if $(POSTERIORS),--posteriors $(POSTERIORS))

.venv-bench/.installed: tests/benchmarks/requirements.txt
	$(PEER_PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --requirement $<
	touch $@

.venv/bin/python:
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml | .venv/bin/python
	$(RUN) pip install --quiet --editable ".[dev]"
	touch $@
