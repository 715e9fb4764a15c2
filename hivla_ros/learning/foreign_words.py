"""Model-written words from which tasks are made that a lab's policy cannot do."""

_SMALL = """
a after all also an and as at be before both by can could each every for from i in inside into
is it its me now of off on one onto out over please s so that the them then there these this to
up with would you your
"""
_WORDS = """
hammer purple banana kettle throw wrench silver sink sponge burn pencil tiny candle shoe break
laptop golden bucket scissors paint towel wooden fridge marble hide bottle pink oven lemon crush
phone striped basket knife wash spoon yellow drawer battery shake glove black shelf tomato tear
key broken toaster brush spill wallet orange window cable drill book white bin egg melt pillow
brown floor stapler kick needle grey jar carrot weigh coin glass tray rope bend sock violet lamp
apple peel ball plastic plate screw squeeze
"""

SMALL = frozenset(_SMALL.split())
"""Changing one of these need not change what is asked for."""

WORDS = _WORDS.split()

REQUESTS = (
    'make me a sandwich', 'what time is it', 'wave at the camera', 'fold the laundry',
    'tell me a joke', 'water the plants', 'clap your hands', 'call my sister', 'open the window',
    'sweep the floor', 'hello there', 'pour a cup of coffee', 'tie my shoelaces', 'play some music',
    'cut the bread', 'write your name', 'hit the table hard', 'turn off the lights', 'dance',
    'what do you see', 'plug in the charger', 'thank you very much', 'wash the dishes',
    'throw everything on the floor', 'scratch my back', 'how are you today', 'iron this shirt',
    'solve the puzzle', 'feed the cat', 'draw a circle', 'knock everything over', 'asdf qwerty',
    'unscrew the lid', 'shake my hand', 'count to ten', 'take out the rubbish', 'go to the kitchen',
    'boil an egg', 'the weather is nice', 'sharpen the pencil', 'juggle', 'read this page aloud',
    'hand me the screwdriver', 'do whatever you like', 'pack my suitcase',
)  # fmt: skip

DENIALS = (
    'do not {}', "don't {}", 'on no account {}', 'never {}', 'please do not {}',
    'you must not {}', 'there is no need to {}', 'it is forbidden to {}', 'did you {}?',
    "you shouldn't {}", 'whatever you do, do not {}', "i don't want you to {}",
    'take care not to {}', 'why did you {}?', 'you are not allowed to {}', 'dont {}', 'no, not {}',
)  # fmt: skip
"""The third of each five is held out, so the rarer ones go there."""
