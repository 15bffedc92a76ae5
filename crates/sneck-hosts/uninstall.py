"""Takes sneck out of agents' settings with the copy of the binary that `setup` left here."""

import subprocess
import sys
from pathlib import Path

home = Path(__file__).resolve().parent
sys.exit(subprocess.call([home / "uninstall/sneck", "--home", home, "setup", "--undo"]))
