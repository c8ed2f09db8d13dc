.PHONY: demo test lint docs lock

READY := .venv/.ready
BIOME := npx --yes @biomejs/biome@2.6.13

demo: $(READY)
	.venv/bin/outland demo

test: $(READY)
	.venv/bin/pytest --numprocesses auto --maxprocesses 4

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy --strict src
	.venv/bin/lint-imports
	$(BIOME) ci --error-on-warnings

docs: $(READY)
	PATH="$(CURDIR)/.venv/bin:$$PATH" mkdocs build

lock:
	echo uv | .venv/bin/uv pip compile pyproject.toml - --all-extras --universal \
		--upgrade --no-header --no-annotate --quiet --output-file requirements.lock

$(READY): pyproject.toml requirements.lock
	scripts/make-venv
	touch $@
