import sys

from hivla_ros.cli.main import main

sys.exit(main())
