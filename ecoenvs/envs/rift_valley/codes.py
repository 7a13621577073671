"""What the numbers in the valley's actions, views and tables stand for."""

from ecoenvs.world.agents.bodies import MOVES

ACTIONS = (*MOVES, "hunt", "craft", "call")
HUNT, CRAFT, CALL = range(len(MOVES), len(ACTIONS))

# Bodies as a forager sees them, counted from the land's `first_body`.
KIN, KIN_CALLING, STRANGER, STRANGER_CALLING, PREDATOR, GAME = range(6)
# On the land itself a forager is FORAGER + 2 x its kin tag, and 1 more while it calls.
FORAGER, LAST_SYMBOL = 128, 255
MOST_TAGS = 64

SENSES = (
    "energy",
    "hydration",
    "age",
    "humidity",
    "daylight",
    "stone",
    "stick",
    "tool",
    "calling",
    *(f"went {move}" for move in MOVES[1:]),
)
ENERGY, HYDRATION, AGE, HUMIDITY, DAYLIGHT, STONE, STICK, TOOL, CALLING, WENT = range(10)

ACHIEVEMENTS = (
    "ate_plant",
    "drank",
    "gathered_stone",
    "gathered_stick",
    "made_tool",
    "cracked_nut",
    "hunted_game",
    "gave_birth",
)
ATE_PLANT, DRANK, GATHERED_STONE, GATHERED_STICK = range(4)
MADE_TOOL, CRACKED_NUT, HUNTED_GAME, GAVE_BIRTH = range(4, 8)

# What may differ from body to body: the columns of `world.traits`.
TRAITS = ("diet", "sight", "pace", "mate_tolerance")
DIET, SIGHT, PACE, MATE_TOLERANCE = range(len(TRAITS))

# The latest thing that has happened to a forager. All but the first two are deaths, and the last
# is death by a user's rule. The causes that added rules name come after it.
EVENTS = ("founder", "birth", "starvation", "thirst", "predation", "old age", "other")
FOUNDER, BIRTH, STARVATION, THIRST, PREDATION, OLD_AGE, OTHER = range(len(EVENTS))
