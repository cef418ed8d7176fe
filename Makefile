PYTHON ?= python3
PROBLEM ?= nightmare-ii
FILE ?= solvers/$(subst -,_,$(PROBLEM))/sample.in
# The length of `make fuzz` and `make soak`.
DURATION ?= 600
SEED ?= 1

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# pip does this for an ordinary install, but not for an editable one.
COMPILE_PYTHON := $(BIN)/python -m compileall -q casemill casemill_core db solvers worker >&2
COMPILED := setup.py $(shell find casemill_core solvers -name '*.[ch]' -o -name '*.pxd') \
	$(shell grep -rl --include='*.py' '^. cython:' casemill_core solvers)

.PHONY: run test lint bench fuzz soak install
.DELETE_ON_ERROR:

run: install
	@$(BIN)/casemill run "$(PROBLEM)" "$(FILE)"

test: .venv/tools .venv/built
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/tools .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/tools .venv/built build/bapctools/bin/bt
	@$(COMPILE_PYTHON)
	$(BIN)/python -m benchmarks $(ARGS)

# It has an environment of its own, since it pins other libraries than casemill does.
build/bapctools/bin/bt:
	"$(PYTHON)" -m venv build/bapctools
	build/bapctools/bin/pip install --quiet --disable-pip-version-check bapctools

fuzz: .venv/tools .venv/built
	$(BIN)/python -m tests.fuzz --seconds $(DURATION)

soak: .venv/tools .venv/built
	$(BIN)/python -m tests.soak --seconds $(DURATION) --seed $(SEED)

install: .venv/built

# Set-up writes to standard error only, so that `make run > out` holds just the answers.
.venv/created:
	@sh scripts/check-tools.sh "$(PYTHON)"
	@"$(PYTHON)" -m venv .venv >&2
	@touch $@

.venv/installed: pyproject.toml constraints.txt | .venv/created
	@echo "Installing casemill into .venv; this takes a minute or two." >&2
	@$(PIP) setuptools Cython >&2
	@$(PIP) --no-build-isolation --editable . >&2
	@$(COMPILE_PYTHON)
	@touch $@ .venv/built

.venv/built: $(COMPILED) | .venv/installed
	@if [ ! -e $@ ] || [ -n "$$(find $(COMPILED) -newer $@)" ]; then \
		$(BIN)/python setup.py --quiet build_ext --inplace >&2; fi
	@touch $@

.venv/tools: .venv/installed
	@$(BIN)/python -c 'import tomllib; \
		print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["dev"], \
		sep="\n")' > $@.txt
	@$(PIP) --requirement $@.txt >&2
	@touch $@
