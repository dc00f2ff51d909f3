"""Holds the pet's drawings as pixel art. Each letter is a colour, and a dot is empty.

`pictures.py` puts the pieces together and adds their outlines.
"""

from typing import NamedTuple

from agentgauge.pet.moods import Mood

SIZE = 32
# A body is mirrored at the left edge of this column.
MIDDLE = 15
OUTLINE = "#3b2f45"
COLOURS = {
    "k": OUTLINE,
    "w": "#ffffff",
    "c": "#ff9aa8",
    "r": "#e2566e",
    "g": "#7ed463",
    "G": "#3fa257",
    "h": "#b9774b",
    "H": "#955a3b",
    "p": "#ff8fc0",
    "P": "#e05c9c",
    "y": "#ffd54a",
    "u": "#6cc8ff",
    "z": "#9d8cf0",
    "m": "#aab6cc",
    "M": "#7d8aa5",
}


class Form(NamedTuple):
    name: str
    # These are the colours of the letters `b`, `l` and `s`: the body, its light and its shade.
    skin: tuple[str, str, str]
    left_half: str
    face_row: int
    # A mood's sign has its top left corner here, beside the head.
    sign_at: tuple[int, int]


class Expression(NamedTuple):
    face: str
    sign: str
    sign_offset: tuple[int, int] = (0, 0)
    # This stands on the ground, in front of the body.
    prop: str = ""
    has_outlined_sign: bool = True


FORMS = (
    Form(
        "Seed",
        ("#ffe3ae", "#fff6dc", "#f0c486"),
        """
        .......g
        .......G
        ......bb
        ....bbbb
        ...bllbb
        ..bllbbb
        .bbbbbbb
        .bbbbbbb
        bbbbbbbb
        bbbbbbbb
        bbbbbbbb
        bbbbbbbb
        hbbbhbbb
        hhbhhhbh
        hhhhhhhh
        Hhhhhhhh
        .HHhhhhh
        ...HHHHH
        """,
        18,
        (22, 6),
    ),
    Form(
        "Sprout",
        ("#d9f2a3", "#f3fcd6", "#aed880"),
        """
        ...ggg....
        ..gggggg..
        ...GGgggg.
        .....GGGgG
        .........G
        .........G
        ......bbbb
        ....bbbbbb
        ...bllbbbb
        ..bllbbbbb
        .bbbbbbbbb
        .bbbbbbbbb
        bbbbbbbbbb
        bbbbbbbbbb
        bbbbbbbbbb
        bbbbbbbbbb
        bbbbbbbbbb
        sbbbbbbbbb
        .sbbbbbbbb
        ..ssbbbbbb
        ....ssssss
        ....sss...
        """,
        18,
        (24, 4),
    ),
    Form(
        "Bud",
        ("#a8ecd2", "#e2fcf0", "#74cbb2"),
        """
        ...........p
        ..........pp
        .........ppp
        .........Ppp
        .....ggg.PPp
        ....gggggGPP
        ......GGG.GG
        ...........G
        .......bbbbb
        .....bbbbbbb
        ....bllbbbbb
        ...bllbbbbbb
        ...bbbbbbbbb
        ..bbbbbbbbbb
        ..bbbbbbbbbb
        ..bbbbbbbbbb
        ..bbbbbbbbbb
        ..bbbbbbbbbb
        .bbbbbbbbbbb
        bbbbbbbbbbbb
        bbsbbbbbllll
        sssbbbblllll
        ..sbbbblllll
        ...sbbbbllll
        ....ssssssss
        ....ssss....
        """,
        16,
        (24, 3),
    ),
    Form(
        "Bloom",
        ("#dccbff", "#f6f0ff", "#b49ee8"),
        """
        ............pp
        ........pp.ppp
        .......ppppPpp
        .......pppppyy
        ........PPPyyy
        .......ppppyyy
        .......pppppyy
        .....gg.ppPppp
        ....ggggGbPppp
        .....GGbbbbPPP
        .....bbbbbbbbb
        ....bllbbbbbbb
        ....llbbbbbbbb
        ...bbbbbbbbbbb
        ...bbbbbbbbbbb
        g..bbbbbbbbbbb
        gg.bbbbbbbbbbb
        gggbbbbbbbbbbb
        gGgbbbbbbbbbbb
        ggGbbbbbbbbbbb
        .ggbbbbbbbbbbb
        ..Gbbbbbbbllll
        .ggbbbbbblllll
        .gGsbbbbllllll
        ...sbbbbllllll
        ....sbbbblllll
        .....sssssssss
        .....sssss....
        """,
        15,
        (24, 2),
    ),
)

EXPRESSIONS: dict[Mood, Expression] = {
    "working": Expression(
        """
        ..............
        ..............
        ..kk......kk..
        ..kk......kk..
        cc...k..k...cc
        ......kk......
        """,
        """
        ..y..
        ..y..
        yywyy
        ..y..
        ..y..
        """,
        (1, 3),
        """
        .mmmmmmmmmmmm.
        .mmmmmwwmmmmm.
        .mmmmmwwmmmmm.
        .mmmmmmmmmmmm.
        MMMMMMMMMMMMMM
        """,
    ),
    "waiting": Expression(
        """
        ..............
        ..kk......kk..
        .kwkk....kwkk.
        .kkkk....kkkk.
        ..kk..kk..kk..
        cc....rr....cc
        """,
        """
        .yyyyy.
        yykkkyy
        ykyyyky
        yyyykyy
        yyykyyy
        yyyyyyy
        .yykyy.
        .yyyy..
        .y.....
        """,
    ),
    "resting": Expression(
        """
        ..............
        ..............
        ..............
        .k...k..k...k.
        ..kkk....kkk..
        cc..........cc
        ......kk......
        """,
        """
        ...zzzzz
        ......z.
        .....z..
        ....z...
        ...zzzzz
        ........
        zzzz....
        ..z.....
        .z......
        zzzz....
        """,
        (0, -1),
        has_outlined_sign=False,
    ),
    "worried": Expression(
        """
        ...k......k...
        .kk........kk.
        ..............
        ..kk......kk..
        ..kk......kk..
        ..u...kk...u..
        .....k..k.....
        """,
        """
        ..u..
        ..u..
        .uuu.
        uuuuu
        uwuuu
        uwuuu
        .uuu.
        """,
        (1, 3),
    ),
}
