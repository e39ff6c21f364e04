# Runs inside the output folder, as `metahunt run` does, so that both share one record of what is
# up to date and one lock.
from pathlib import Path

from metahunt.core.locking import lock_folder
from metahunt.study.workflow import study_and_folder

resolved, folder = study_and_folder(config, workflow.overwrite_configfiles)
config.update(resolved.as_json(), out=".")
held_locks = []


workdir: folder


onstart:
    held_locks.append(lock_folder(Path.cwd()))


include: "workflow/Snakefile"


rule study:
    default_target: True
    input:
        rules.all.input,
