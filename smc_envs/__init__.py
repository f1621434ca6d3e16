"""Three sensorimotor worlds. Importing this package registers them with Gymnasium."""

import gymnasium

for _name, _module in [
    ("SaccadingRetina", "retina"),
    ("HolonomicCeilingCam", "ceiling"),
    ("TouchArm", "arm"),
]:
    gymnasium.register(
        f"{_name}-v0",
        entry_point=f"smc_envs.{_module}:{_name}Env",
        vector_entry_point=f"smc_envs.{_module}:{_name}VectorEnv",
        # The envs check order and actions themselves; the wrappers would only slow each step.
        order_enforce=False,
        disable_env_checker=True,
    )
