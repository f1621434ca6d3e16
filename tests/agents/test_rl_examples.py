from support import ROOT, python


def numbers(name):
    return [
        float(line.split()[-1]) for line in python(ROOT / "examples" / name).stdout.splitlines()
    ]


def test_the_ppo_example_gets_twice_the_hits_of_chance():
    assert numbers("ppo.py")[0] > 25


def test_the_torch_example_learns_and_loads():
    trained, loaded = numbers("torch_learner.py")
    assert trained == loaded > 0.6
