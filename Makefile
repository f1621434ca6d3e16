PYTHON ?= python3
BIN := .venv/bin
JOBS ?= 2
# An index to take torch from, such as PyTorch's own for its small CPU build.
TORCH_INDEX ?=
PIP := $(BIN)/pip install --constraint constraints.txt
COMPARE := $(BIN)/smc-bench compare --jobs $(JOBS)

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
	$(COMPARE) retina-search ceiling-homing arm-follow --out runs/demo --seeds 3 \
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

VISUAL_RL := --learner ppo@1e3,1e4,1e5,4e5 --learner dqn@1e3,1e4,1e5,4e5 \
  --learner recurrent-ppo@1e4,1e5
PERMUTATIONS := --learner permutation --learner soft-permutation \
  --steps 100 --steps 300 --steps 1e3 --steps 5e3

reference: install
	$(COMPARE) retina-search retina-search-noisy --out runs/retina $(VISUAL_RL) \
	  --steps 300 --steps 1e3 --steps 2e3 --steps 1e4 --learner visual-field --learner field-map
	$(COMPARE) ceiling-homing --out runs/ceiling $(VISUAL_RL) $(PERMUTATIONS)
	$(COMPARE) ceiling-homing-noisy --out runs/ceiling-noisy $(PERMUTATIONS) \
	  --learner ppo@1e3,1e4,1e5,4e5 --learner dqn@1e3,1e4,1e5
	$(COMPARE) arm-follow --out runs/arm --learner ppo@1e3,1e4,1e5,4e5,4e6 --learner sac@1e4,2e5 \
	  --learner recurrent-ppo@1e4,4e5 --learner ctrnn-ga@4e6,1e8,1e9 --learner ctrnn-cma@4e6,1e8,3e9
	$(BIN)/python docs/headline.py
