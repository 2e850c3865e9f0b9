# PYTHON names the interpreter for new environments: 3.11 to 3.13.
PYTHON ?= python3
# The development set-up pins torch, so that no dependency swaps it for another build.
TORCH ?= torch==2.13.0
DEVICE ?= cpu
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
JAVASCRIPT := examples/javascript
NO_ENGINE := not isaaclab and not mjlab and not engines and not gpu and not long and not packaging
# It names the software Vulkan device that the engines' rig installs for ManiSkill, if it had to.
WITH_VULKAN = $(addprefix VK_ICD_FILENAMES=,$(abspath $(shell ls .venv-engines/vulkan/share/vulkan/icd.d/*.json 2>/dev/null)))
RELEASED := tests/fixtures/released
FROZEN = $(RELEASED)/schemas-$(shell $(BIN)/python -c "import isaaclab_bench; print(isaaclab_bench.__version__)")

.PHONY: bench demo setup lint format generated freeze test test-quick test-all test-thorough test-agreement
.PHONY: test-packaging test-isaaclab test-isaaclab-core test-mjlab test-engines test-learning test-gpu

demo: .venv/base.stamp | out/demo/robot.py  ## A task gets slower: by how much, in which commit, on which line? Needs no torch.
	@cd out/demo && PATH="$(abspath $(BIN)):$$PATH" ../../examples/demo/story.sh

out/demo/robot.py:
	examples/demo/new_project.sh out/demo --history

setup: .venv/dev.stamp $(JAVASCRIPT)/node_modules/.package-lock.json

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/isaaclab-bench schema --check schemas

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

generated: setup  ## Rewrite what is generated from the models, options and metrics.
	$(BIN)/isaaclab-bench schema --output_path schemas
	$(BIN)/python -m scripts.generate
	node $(JAVASCRIPT)/generate-types.mjs

freeze: generated  ## At a release: record the schemas, names and flags that later versions must keep.
	$(BIN)/python -m tests.support.surface > $(RELEASED)/surface.txt
	mkdir -p $(FROZEN)/rules
	cp schemas/*.json $(FROZEN)
	cp schemas/rules/*.json $(FROZEN)/rules

test-agreement: setup  ## Four validators on 10,000 mutated bundles.
	MUTATIONS=$${MUTATIONS:-10000} $(BIN)/pytest tests/schema/test_conformance.py

test: setup
	$(PYTEST)

test-quick: setup
	$(PYTEST) -m "not slow and not thorough and $(NO_ENGINE)"

test-all: lint test test-thorough test-isaaclab test-mjlab test-engines test-packaging test-learning test-agreement

test-thorough: setup
	$(PYTEST) -m "thorough and $(NO_ENGINE)"

test-packaging: setup  ## Needs Python 3.11 and 3.13: on PATH, in pyenv, or named by PYTHON311 and PYTHON313.
	$(PYTEST) --dist loadgroup -m packaging tests/packaging

test-isaaclab: .venv-isaaclab/rig.stamp $(JAVASCRIPT)/node_modules/.package-lock.json
	bash -c 'source tests/rigs/isaaclab/env.sh && .venv-isaaclab/bin/pytest -m isaaclab'

test-isaaclab-core: .venv-isaaclab/rig.stamp $(JAVASCRIPT)/node_modules/.package-lock.json
	bash -c 'source tests/rigs/isaaclab/env.sh && .venv-isaaclab/bin/pytest -m "isaaclab and not thorough"'

test-mjlab: .venv-mjlab/rig.stamp $(JAVASCRIPT)/node_modules/.package-lock.json
	.venv-mjlab/bin/pytest -m mjlab

test-engines: .venv-engines/rig.stamp  ## The JAX simulators, EnvPool, ManiSkill, and the factories in examples/.
	$(WITH_VULKAN) .venv-engines/bin/pytest -m engines

test-learning: .venv-isaaclab/rig.stamp  ## Each library learns Isaac Lab's cart-pole.
	bash -c 'source tests/rigs/isaaclab/env.sh && .venv-isaaclab/bin/pytest -m long tests/rl/test_real_engines.py'

bench: .venv-isaaclab/rig.stamp .venv-mjlab/rig.stamp .venv-engines/rig.stamp  ## Our cost, and how often we err. SUITES picks some.
	.venv-isaaclab/bin/python -m pip install --quiet jsonschema playwright
	$(WITH_VULKAN) bash -c 'source tests/rigs/isaaclab/env.sh && .venv-isaaclab/bin/python -m benchmarks --device $(DEVICE) $(SUITES)'

test-gpu: DEVICE = cuda:0
test-gpu: setup  ## The script itself installs nothing, and runs in any environment with torch and pytest.
	PYTHON=$(BIN)/python scripts/check_gpu.sh --device $(DEVICE)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(TORCH)
	$(BIN)/python -m pip install --quiet $(TORCH) --editable ".[all,dev]" rsl-rl-lib==5.5.1
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target .venv/rsl-rl-6 "rsl-rl-lib==6.1.*"
	touch $@ .venv/base.stamp

.venv-%/rig.stamp: tests/rigs/%/install.sh tests/rigs/venv.sh pyproject.toml
	PYTHON=$(PYTHON) PIP_QUIET=1 bash $< .venv-$*
	touch $@

$(JAVASCRIPT)/node_modules/.package-lock.json: $(JAVASCRIPT)/package-lock.json
	@command -v npm >/dev/null || { echo "The tests need Node.js 20 or later, with npm." >&2; exit 1; }
	npm ci --prefix $(JAVASCRIPT) --no-audit --no-fund
