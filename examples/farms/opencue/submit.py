"""Submit a scenario to OpenCue, as tasks that each render a range of frames with the farm's own Blender.

    pip install opencue-pyoutline packaging
    python submit.py /shared/scenario.yaml /shared/out --count 1000000 --show myshow [--dry-run]

The hosts must see the scenario, the output folder and this clone at the same paths, and have a POSIX shell.
"""

import argparse
import shlex
from pathlib import Path

import outline
from outline.cuerun import OutlineLauncher
from outline.modules.shell import Shell

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("scenario", help="a YAML file, or the name of a shipped scenario")
parser.add_argument("out", type=Path)
parser.add_argument("--count", type=int, required=True)
parser.add_argument("--show", required=True)
parser.add_argument("--chunk", type=int, default=1000, help="frames in each task")
parser.add_argument("--cores", type=int, default=4, help="for each task")
parser.add_argument("--blender", default="blender")
parser.add_argument("--dry-run", action="store_true", help="print the job's XML, and submit nothing")
options = parser.parse_args()

scenario = Path(options.scenario).absolute() if Path(options.scenario).exists() else options.scenario
words = [options.blender, "-b", "-P", Path(__file__).resolve().parents[3] / "run.py", "--", scenario]
words += ["--out", options.out.absolute(), "--count", options.count, "--workers", options.cores]
# Cuebot fills in the token. Some of its versions let #FRAME_END# run past the job's last frame; this one does not.
command = shlex.join([*map(str, words), "--frames", "#FRAMESPEC#"])

job = outline.Outline("synthgen", show=options.show, shot="synthgen")
frames = f"0-{options.count - 1}"
job.add_layer(
    Shell("render", command=command, range=frames, chunk=options.chunk, cores=options.cores, memory=f"{options.cores}G")
)
launcher = OutlineLauncher(job)
if options.dry_run:
    launcher.setup()
    print(launcher.serialize(use_pycuerun=False))
else:
    launcher.launch(use_pycuerun=False)
