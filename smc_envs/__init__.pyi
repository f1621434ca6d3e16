from .arm import TouchArmEnv as TouchArmEnv
from .arm import TouchArmVectorEnv as TouchArmVectorEnv
from .ceiling import HolonomicCeilingCamEnv as HolonomicCeilingCamEnv
from .ceiling import HolonomicCeilingCamVectorEnv as HolonomicCeilingCamVectorEnv
from .retina import SaccadingRetinaEnv as SaccadingRetinaEnv
from .retina import SaccadingRetinaVectorEnv as SaccadingRetinaVectorEnv
