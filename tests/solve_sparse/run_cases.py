"""Runs the named cases, such as solving.Solving, and exits with 4 if all of them were skipped."""

import sys
import unittest

sys.dont_write_bytecode = True
result = unittest.main(module=None, exit=False, verbosity=2).result
if not result.wasSuccessful() or result.testsRun + len(result.skipped) == 0:
    sys.exit(1)
sys.exit(4 if len(result.skipped) >= result.testsRun else 0)
