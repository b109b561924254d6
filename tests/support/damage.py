"""Ways in which a JSON Lines file gets damaged: by a crash, a disk or an editor."""

import json

from hypothesis import strategies as st

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 1) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@st.composite
def damaged(draw, content):
    lines = content.splitlines(keepends=True)
    place = draw(st.integers(0, len(lines) - 1))
    line, event = lines[place], json.loads(lines[place])
    key, cut = draw(st.sampled_from(sorted(event))), draw(st.integers(0, len(line)))
    lines[place] = draw(
        st.sampled_from(
            [
                b"",
                line * 2,
                line[:cut] + draw(st.binary(max_size=8)),
                json.dumps(event | {key: draw(VALUES)}).encode() + b"\n",
                json.dumps({name: event[name] for name in event if name != key}).encode() + b"\n",
            ]
        )
    )
    return b"".join(lines[: place + 1] if draw(st.booleans()) else lines)
