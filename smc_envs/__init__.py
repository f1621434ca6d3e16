"""Three sensorimotor worlds. Importing this package registers them with Gymnasium.

`__init__.pyi` lists the public names, which load on first use: the envs, and what a fourth world
is built from.
"""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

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
