PYTHON ?= python3
BIN := .venv/bin
JOBS ?= 2
# An index to take torch from, such as PyTorch's own for its small CPU build.
TORCH_INDEX ?=
PIP := $(BIN)/pip install --constraint constraints.txt
DEMO := $(BIN)/smc-bench compare --jobs $(JOBS) --seeds 3 --out runs/demo

.PHONY: install demo test test-outside docs bench reference

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
	$(PIP) --no-deps --index-url '$(TORCH_INDEX)' torch
else
	@echo "On Linux, torch's default build brings about 3 GB of CUDA, which nothing here uses."
	@echo "For its CPU build, stop and see TORCH_INDEX in the README."
endif
	$(PIP) --editable '.[dev]'
	touch $@

demo: install
	$(DEMO) ceiling-homing-imperfect examples/variations.py:QUICK_GOGGLES \
	  --steps 3e3 --learner geometry --learner soft-permutation
	$(DEMO) arm-attune --learner contact@1e5,3e5,1e6
	$(DEMO) retina-search ceiling-homing arm-follow \
	  --steps 1e3 --steps 1e4 --learner visual-field --learner field-map --learner permutation \
	  --learner ctrnn-ga@1e7 --learner ctrnn-cma@1e8 --learner ppo@1e4,5e4

test: install docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses $(JOBS)

# Other RL libraries, in an environment of their own: Tianshou needs older pandas and filelock.
test-outside:
	$(PYTHON) -m venv .venv-outside
	grep -v -e ^pandas== -e ^filelock== constraints.txt > .venv-outside/constraints.txt
	.venv-outside/bin/pip install --constraint .venv-outside/constraints.txt --editable '.[outside]'
	OMP_NUM_THREADS=1 .venv-outside/bin/pytest --quiet tests/outside

docs: install
	rm -rf build/pages
	mkdir -p build/pages
	cp -R README.md CHANGELOG.md CITATION.cff docs examples build/pages
	$(BIN)/zensical build --clean --strict
	@echo "Manual: $(CURDIR)/build/site/index.html"

bench: install
	$(BIN)/python benchmarks/run.py

reference: install
	PATH="$(CURDIR)/$(BIN):$$PATH" JOBS=$(JOBS) sh docs/reference.sh
