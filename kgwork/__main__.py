import sys

from kgwork._cli.main import main

sys.exit(main())
