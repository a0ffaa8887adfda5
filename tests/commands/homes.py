"""What the tests of generating share. The fixture `home` writes SPEC."""

import os

from support import ROOT

SPEC = "algorithm: online\ndtypes: fp16\n"
ANYWHERE = os.environ | {"PYTHONPATH": str(ROOT)}  # lets a command start in any folder
