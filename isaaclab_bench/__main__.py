import sys

from isaaclab_bench.cli import main

sys.exit(main())
