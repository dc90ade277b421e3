# Needs only Python 3.11+ and make: uv is installed into .tools, and the rest into .venv.
PYTHON ?= python3
UV = .tools/bin/uv
# Python compiles the modules that it imports, and most of those installed are never imported.
RUN = $(UV) run --frozen --no-compile-bytecode

unexport PYTHONDONTWRITEBYTECODE  # the tests start hundreds of Pythons

.PHONY: demo test slow lint bench

demo: $(UV)
	$(UV) run --frozen --no-dev uniz demo

test: $(UV)
	$(RUN) pytest -n 2 --dist loadfile --no-loadscope-reorder

slow: $(UV)
	$(RUN) pytest -m slow

lint: $(UV)
	$(UV) lock --check
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports --no-cache

bench: $(UV)
	$(RUN) --group peers python benchmarks/tables.py $(ONLY)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet "uv>=0.14,<0.15"
