"""`smc-bench`. Each command imports what it needs, so that help and typing errors come at once."""

import sys
import traceback
from collections.abc import Sequence

from smc_bench.cli.options import parser


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 1 if a learner failed, and 2 for bad input."""
    options = parser().parse_args(arguments)
    from smc_agents.core.extras import MissingExtraError
    from smc_bench.user_files import users_frame

    try:
        return options.command(options) or 0
    except (ValueError, OSError, MissingExtraError) as error:
        if users_frame(error):  # a fault in their code, not in their command
            traceback.print_exception(error)
            return 1
        print(f"smc-bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("smc-bench: interrupted", file=sys.stderr)
        return 130
