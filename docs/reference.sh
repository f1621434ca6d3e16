#!/bin/sh
# Every run in results.csv. `make reference` calls this, and it resumes if it is stopped.
set -eu

compare() {
  folder=$1
  shift
  smc-bench compare "$@" --jobs "${JOBS:-2}" --resume --out "runs/reference/$folder"
}

EXACT="retina-search ceiling-homing"
NOISY="retina-search-noisy ceiling-homing-noisy"
IMPERFECT="retina-search-imperfect ceiling-homing-imperfect"
CONTINUOUS="retina-search-continuous ceiling-homing-continuous"
GOGGLES="retina-goggles ceiling-goggles"
OWN=examples/variations.py
SHORTCUTS="--learner nearest-brightness --learner nearest-histogram"
MAPS="--learner field-map --learner soft-permutation"
PAPERS="--learner visual-field --learner permutation"

compare imperfect $IMPERFECT $CONTINUOUS --steps 2e4 $PAPERS $MAPS $SHORTCUTS \
  --learner geometry@1e3,2e4 --learner passive-geometry --learner $OWN:Shuffled \
  --learner inverse-model@1e4,1e5 --learner ppo@1e4,4e5 --learner dqn@1e5 --learner sac@5e4
compare roaming retina-search-imperfect retina-search-continuous \
  --learner geometry@2e4 --set geometry.roams=False

compare changes $GOGGLES --steps 3e4 --learner geometry $MAPS $SHORTCUTS --learner inverse-model@9e4
compare changes retina-goggles --learner ppo@6e5
compare changes ceiling-goggles --learner ppo@1.2e6
compare changes $OWN:RETINA_LESION $OWN:CEILING_LESION --learner geometry@2e4

compare arm arm-attune arm-follow --learner contact@1e5,3e5,1e6 --learner ppo@1e6,2e7 \
  --learner sac@1e5 --learner recurrent-ppo@4e5
compare arm arm-attune --learner ctrnn-cma@2e7,3e8
compare arm arm-follow --learner ctrnn-ga@4e6,1e8,1e9 --learner ctrnn-cma@4e6,1e8,3e9

compare exact $EXACT $NOISY --steps 300,1e3,2e3,1e4 --learner visual-field --learner field-map \
  --learner permutation@100,300,1e3,5e3,1e4 --learner soft-permutation@100,300,1e3,5e3,1e4 \
  $SHORTCUTS --learner geometry@2e4 --learner ppo@1e3,1e4,1e5,4e5
compare exact $EXACT --learner inverse-model@1e4,1e5
compare exact $NOISY --learner inverse-model@1e5
compare exact $EXACT retina-search-noisy --learner dqn@1e3,1e4,1e5,4e5 --learner recurrent-ppo@1e4,1e5
compare exact ceiling-homing-noisy --learner dqn@1e3,1e4,1e5

python docs/publish.py runs/reference/*
