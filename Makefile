PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
SOURCE := ptclisp preludes kernel analysis agents telemetry cli

# The extras that each target needs.
demo_EXTRAS := [viewer]
test_EXTRAS := [test,llm,mcp,viewer,export,postgres]
lint_EXTRAS := [lint,test,llm,mcp,viewer,export,postgres]
bench_EXTRAS := [bench,test,llm,mcp,viewer,export]

.PHONY: demo test lint bench
.PRECIOUS: $(VENV)/%.installed

demo: $(VENV)/demo.installed
	rm -rf build/demo
	PATH="$(BIN):$$PATH" sh examples/demo.sh build/demo

test: $(VENV)/test.installed
	"$(BIN)/python" -m pytest -q

lint: $(VENV)/lint.installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check -q .
	"$(BIN)/pyright"

bench: $(VENV)/bench.installed
	@for bench in tests/bench/*.py; do echo "== $$bench"; "$(BIN)/python" $$bench || exit 1; done

$(VENV)/%.installed: pyproject.toml
	test -x "$(BIN)/pip" || $(PYTHON) -m venv $(VENV)
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable ".$($*_EXTRAS)"
	"$(BIN)/python" -m compileall -q $(SOURCE)
	touch $@
