#!/usr/bin/env python3
"""A stand-in for eld: lld, with a linker script that is edited to do what eld does with the original."""

import glob
import os
import re
import subprocess
import sys
import tempfile

MARK = "linked_by_the_stand_in_for_eld"


def lld(arguments, **how):
    folder = os.environ.get("CROSSKILN_LLVM") or max(glob.glob("/usr/lib/llvm-*/bin"))
    return subprocess.run([f"{folder}/ld.lld", *arguments], check=False, **how)


def with_orphans_first(script, arguments):
    """eld puts allocated sections that the script does not name before all others."""
    said = lld([*arguments, "--orphan-handling=warn", "-o", os.devnull], capture_output=True, text=True).stderr
    orphans = sorted(set(re.findall(r"is being placed in '([^']*)'", said)))
    allocated = [name for name in orphans if not re.search(r"comment|tab$|attributes|debug", name)]
    placements = "".join(f"\n{name} : {{ KEEP(*({name})) }} >flash :text" for name in allocated)
    return re.sub(r"(?m)^SECTIONS\s*\{", lambda start: start[0] + placements, script)


def without_room_for_tbss(script):
    """eld does not advance over `.tbss`, so the next section starts where that does."""
    return re.sub(
        r"(\.tbss \(NOLOAD\)\s*:.*?\n\s*\.\w+) (\(NOLOAD\))", r"\1 ADDR(.tbss) \2", script, count=1, flags=re.DOTALL
    )


def with_unpadded_unwind_table(script):
    """eld starts `.ARM.exidx` at the start of its output section, whatever padding the script puts before it."""
    return re.sub(r"\. = (ALIGN\(\d+\));\s*PROVIDE\s*\(\s*__exidx_start = \.", r"PROVIDE(__exidx_start = \1", script)


def main(arguments):
    # Only lld finds a symbol in an archive that it has passed.
    arguments += ["--warn-backrefs", f"--defsym={MARK}=1", "--no-check-sections"]
    arguments = [part for word in arguments for part in (["-T", word[2:]] if re.match(r"-T.*\.ld$", word) else [word])]
    folders = [""] + [word[2:] for word in arguments if word.startswith("-L")]
    with tempfile.TemporaryDirectory() as scratch:
        for index in [index + 1 for index, word in enumerate(arguments) if word == "-T"]:
            path = next(filter(os.path.isfile, (os.path.join(folder, arguments[index]) for folder in folders)))
            with open(path) as file:
                script = with_orphans_first(file.read(), arguments)
            arguments[index] = f"{scratch}/{index}.ld"
            with open(arguments[index], "w") as file:
                file.write(with_unpadded_unwind_table(without_room_for_tbss(script)))
        linked = lld(arguments, stderr=subprocess.PIPE, text=True)
    sys.stderr.write(linked.stderr)
    return linked.returncode or "backward reference" in linked.stderr


sys.exit(main(sys.argv[1:]))
