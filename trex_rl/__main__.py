import sys

from trex_rl.cli.main import main

sys.exit(main())
