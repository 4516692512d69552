import subprocess
import sys

import pytest

PROGRAM = """
from pathlib import Path
from bench.load.limits import allow_connections
print(allow_connections(), Path("/proc/self/status").read_text().split("FDSize:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the size of Linux's table of open files")
def test_the_table_of_open_files_has_room_before_any_connection():
    sockets, table = map(int, subprocess.check_output([sys.executable, "-c", PROGRAM]).split())
    assert table >= min(sockets, 100_000)
