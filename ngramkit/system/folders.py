"""Which of a folder's files are its texts."""

import os

from ngramkit.errors import require, warn
from ngramkit.system.format_names import MODEL_FORMATS, format_of
from ngramkit.system.paths import File, expand, is_folder, name_of


def text_files(file: File, *, quiet: bool = False) -> list[File]:
    """`expand`, but if some of a folder's files are named as texts, only those are taken."""
    files = expand(file)
    if not is_folder(file):
        return files
    named = {each: format_of(each) for each in files}
    # Beside other texts, a .json file describes them.
    others_than_json = {
        each: found for each, found in named.items() if not name_of(each).endswith(".json")
    }
    if set(others_than_json.values()) - {None, *MODEL_FORMATS}:
        named = dict.fromkeys(files) | others_than_json
    formats = {found for found in named.values() if found and found not in MODEL_FORMATS}
    if not formats:
        return [each for each in files if named[each] is None] or files
    suffixes = sorted(found.value[0] for found in formats)
    require(
        len(formats) == 1,
        f"the folder {name_of(file)} has files of several formats ({', '.join(suffixes)}); "
        f"choose with a pattern, such as '{os.path.join(name_of(file), '*' + suffixes[0])}'",
    )
    others = [each for each in files if named[each] not in formats]
    if others and not quiet:
        warn(
            f"only the {suffixes[0]} files of {name_of(file)} are read, and not "
            f"{len(others):,} more, such as {name_of(others[0])}"
        )
    return [each for each in files if named[each] in formats]
