# Needs Python 3.11 or later, git and make. Everything else is installed into $(VENV).

VENV ?= .venv
PYTHON ?= $(or $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done),$(error rankloop needs Python 3.11 or later))
BIN := $(abspath $(VENV))/bin
IMAGES := ingest review ranking gateway
CONDA := $(BIN)/python tools/conda.py
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo test test-cluster soak fuzz lint format stubs pages lock bench bench-cluster check-install

demo: $(VENV)/.rankloop  ## Run the stack with a sample, until Ctrl-C. ARGS go to `rankloop up`.
	$(BIN)/rankloop up --demo $(ARGS)

test: $(VENV)/.dev  ## Run the tests. ARGS go to pytest.
	$(BIN)/python tools/browser.py
	LD_LIBRARY_PATH="$${LD_LIBRARY_PATH:+$$LD_LIBRARY_PATH:}$(abspath $(VENV))/chromium/for-node" \
		$(BIN)/pytest $(ARGS)

test-cluster: $(VENV)/.dev  ## Run the search tests on three nodes of OpenSearch. ARGS go to pytest.
	$(BIN)/pytest --engine=opensearch tests/contract/ranking tests/integration/ranking/test_searches.py \
		tests/cluster $(ARGS)

soak: $(VENV)/.dev  ## Faults, overload, limits, a full disk, no network. Needs root and strace.
	SOAK_FAULTS=200 $(BIN)/pytest -s tests/acceptance/faults tests/soak

fuzz: $(VENV)/.dev  ## Ten minutes of atheris for each parser of ours.
	$(PYTHON) tools/environment.py $(VENV) atheris
	for parser in templates filters text cursors; do \
		$(BIN)/python tests/soak/fuzz_parsers.py $$parser -max_total_time=600 || exit; \
	done

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/check_protos.py
	$(CONDA) docker-compose --profile opensearch config --quiet
	$(CONDA) docker-compose -f docker-compose.yml -f deploy/compose.tls.yml config --quiet
	for overlay in base mutual-tls; do \
		$(CONDA) kustomize build deploy/kubernetes/$$overlay > $(VENV)/$$overlay.yaml && \
		$(BIN)/kubernetes-validate --strict --quiet $(VENV)/$$overlay.yaml || exit; \
	done

format: $(VENV)/.dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

stubs: $(VENV)/.dev  ## After a change to the protos.
	$(BIN)/python tools/stubs.py
	$(BIN)/python tools/openapi.py

pages: $(VENV)/.dev  ## After a change in web/.
	$(CONDA) npm --prefix web ci
	$(CONDA) npm --prefix web run check
	$(CONDA) npm --prefix web run build

lock: | $(VENV)/.dev  ## After a change to the dependencies. ARGS=--upgrade takes newer versions.
	$(LOCK) $(ARGS) pyproject.toml --group dev -o requirements/dev.txt
	$(LOCK) pyproject.toml -c requirements/dev.txt -o requirements/rankloop.txt
	for image in $(IMAGES); do \
		$(LOCK) requirements/$$image.in -c requirements/dev.txt -o requirements/$$image.txt || exit; \
	done

bench: $(VENV)/.dev $(VENV)/bench/.installed $(VENV)/bench-label-studio/.installed  ## Measure speed.
	$(if $(DATA),,$(error Name a folder of BEIR sets: make bench DATA=path))
	$(BIN)/python benchmarks/all.py $(DATA) --peers $(BIN)/../bench/bin/python \
		--label-studio $(BIN)/../bench-label-studio/bin/python $(ARGS)

bench-cluster: $(VENV)/.dev  ## Measure quality and speed on OpenSearch, beside the embedded engine.
	$(if $(DATA),,$(error Name a folder of BEIR sets: make bench-cluster DATA=path))
	PYTHONPATH=tests $(BIN)/python benchmarks/scaling.py $(DATA) $(ARGS)

check-install: $(VENV)/.dev  ## Run the demo from a wheel, and from a git URL.
	PYTHONPATH=tests $(BIN)/python tools/check_install.py

$(VENV)/.rankloop $(VENV)/.dev: $(VENV)/.%: requirements/%.txt pyproject.toml
	$(PYTHON) tools/environment.py $(VENV) --requirement $< --editable .
	touch $@

$(VENV)/%/.installed: requirements/%.in
	$(PYTHON) tools/environment.py $(@D) --requirement $<
	touch $@
