"""Print 'N passed, N failed[, N skipped]' for the last run of `meson test`.

usage: count_tests.py LOG_FOLDER EXIT_STATUS
"""

import json
import sys
from pathlib import Path

results = [
    json.loads(line)["result"]
    for log in Path(sys.argv[1]).glob("testlog*.json")
    for line in log.read_text(encoding="utf-8").splitlines()
]
passed = results.count("OK") + results.count("EXPECTEDFAIL")
skipped = results.count("SKIP")
failed = len(results) - passed - skipped
if sys.argv[2] != "0":
    # A failed build runs no test, and must not read as a success.
    failed = max(failed, 1)
print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
