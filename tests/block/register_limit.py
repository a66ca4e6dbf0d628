"""1024 threads share 65,536 registers, so a kernel that takes over 64 does not launch. Arguments: nvcc's."""

import re
import subprocess
import sys
import tempfile

with tempfile.TemporaryDirectory() as folder:
    command = [*sys.argv[1:], "-std=c++17", "-Xptxas=-v", "-cubin"]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
counts = [int(count) for count in re.findall(r"Used (\d+) registers", done.stdout)]
if done.returncode != 0 or not counts:
    sys.exit(f"nvcc reported no register counts:\n{done.stdout}")
if max(counts) > 64:
    sys.exit(f"a kernel takes {max(counts)} registers:\n{done.stdout}")
print(f"at most {max(counts)} registers")
