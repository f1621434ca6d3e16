from smc_bench.cli import main

raise SystemExit(main())
