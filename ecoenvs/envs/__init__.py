"""The environments. A family has a package, with its env, rules, policies and picture."""

CATALOGUE = {
    "Climate-v0": ("climate:Climate", "One forager in an endless world ruled by rain"),
    "ClimateReversal-v0": (
        "changing_food.env:ClimateReversal",
        "One endless life, in which food and poison swap unseen",
    ),
    "ClimateTurnover-v0": (
        "changing_food.env:ClimateTurnover",
        "One endless life, in which new species keep arriving",
    ),
    "Commons-v0": ("commons.env:Commons", "A band of foragers and food that can be over-harvested"),
    "RiftValley-v0": ("rift_valley.env:RiftValley", "Breed, hunt and outlast the droughts"),
    "WorldAL-v0": ("world_al.env:WorldAL", "Evolve and learn among plants and carnivores"),
    "JellyBean-v0": (
        "jelly_bean.env:JellyBean",
        "Never-ending learning, by scent and colour vision",
    ),
    "JellyBeanCyclical-v0": (
        "jelly_bean.env:JellyBeanCyclical",
        "The same, while food and poison swap every 100,000 steps",
    ),
    "BirdForaging-v0": (
        "bird_foraging.env:BirdForaging",
        "Outlive the season: food against predators",
    ),
    "BirdForagingCues-v0": (
        "bird_foraging.cues:BirdForagingCues",
        "The same, with noisy cues to the food",
    ),
    "FixedInterval-v0": ("schedules.env:FixedInterval", "Time a response to food that comes due"),
    "Autocatalytic-v0": (
        "schedules.env:Autocatalytic",
        "The longer the wait, the longer the delay",
    ),
    "BroodParasite-v0": (
        "brood_parasite.env:BroodParasite",
        "Learn which eggs and chicks are yours",
    ),
    "BirdForagingWorld-v0": (
        "bird_world.env:BirdForagingWorld",
        "A flock, lakes, hawks and a season",
    ),
    "FeederWorld-v0": (
        "schedules.feeder_world:FeederWorld",
        "Time many feeders, with travel and rivals",
    ),
    "BroodParasiteWorld-v0": (
        "brood_parasite.world:BroodParasiteWorld",
        "Guard a nest, or lay in one",
    ),
    "HungryThirsty-v0": ("hungry_thirsty:HungryThirsty", "Only eating counts, but drink first"),
    "CombinationLock-v0": ("combination_lock:CombinationLock", "One good setting in a million"),
    "SeedBank-v0": ("seed_bank:SeedBank", "Germinate now, or hedge against a bad year"),
    "Niches-v0": ("niches:Niches", "Be born knowing, read a cue, or learn"),
    "TravelersDilemma-v0": ("travelers_dilemma:TravelersDilemma", "Undercut, or claim high"),
    "RobotGolf-v0": ("robot_golf.env:RobotGolf", "Look ahead, or remember what to do"),
    "PiggyBank-v0": ("piggy_bank:PiggyBank", "Carry coins for food, against an instinct"),
    "Megapode-v0": ("megapode.env:Megapode", "Hatch alone, with two days of yolk"),
}
