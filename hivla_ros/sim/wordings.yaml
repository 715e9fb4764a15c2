# How people might word tasks. The phrasings and lessons serve every scene, and the rest is for cups.
# Model-written.
#
#   (one|two)        either
#   [WHAT @ WHERE]   one of `phrasings`, filled in; [WHAT ^ WHERE] takes one of `phrasings_on`
#   {a} {b} {c}      three different colours; {x} {y} {z} are any colours
#   {cube_a} {cup_x} that cube or cup, by colour or by an indirect name
#
# A plan "a>x" puts cube a in cup x; "bc>x" takes b and c in the scene's order; "*" is every cube
# and "=" the cube's own cup.
# Lists marked "split" lose every sixth entry to the retired set and every twelfth to the
# validation set, by position: add entries at the end. The unseen set is a file of its own.

phrasings:  # split
  - put {what} (in|into) {where}
  - place {what} (in|into|inside) {where}
  - deposit {what} within {where}
  - move {what} (to|into|over to) {where}
  - drop {what} (in|into) {where}
  - stow {what} away in {where}
  - pick up {what} and (put|place|drop) it (in|into) {where}
  - "{what} (goes|go) (in|into|to) {where}"
  - "{where} is where I want {what}"
  - (grab|take|get) {what} and (put|place|drop|set|stick) it (in|into|inside) {where}
  - (in|into) {where}(,|) (put|place|drop) {what}
  - see to it that {where} gets {what}
  - "{what} (in|into|to|->|=>|→) {where}"
  - I (want|need|would like) {what} (in|inside|put in|moved to) {where}
  - fetch {what}, then let go of it above {where}
  - (fill|load) {where} with {what}
  - "{where} should (hold|contain|get|have|receive) {what}"
  - kindly relocate {what} so it sits in {where}
  - "{what} (belongs|belong) (in|inside) {where}"
  - transfer {what} (to|into|from the table to) {where}
  - how about popping {what} in {where}
  - (stick|pop|plop|chuck|toss|slip|tuck|dump) {what} (in|into) {where}
  - make sure {what} (ends up|is|lands|winds up) in {where}
  - "{where} is waiting for {what}"
  - (bring|carry|take|deliver) {what} (to|over to) {where}
  - "{what} (should|must|needs to|has to|ought to) (go|be|end up) (in|inside) {where}"
  - when you finish, {what} had better be sitting inside {where}
  - (insert|load|lower|set) {what} (in|into) {where}
  - give {where} {what}
  - find {what} a home in {where}
  - (lift|pick|grasp|grip) {what} and (release|lower|leave) it (in|over|inside) {where}
  - "{where} (gets|takes|needs|is for|receives) {what}"
  - off the table and into {where} with {what}
  - get {what} (in|into|inside|over to) {where}
  - (use|take) {where} (to hold|for|to store|as the place for) {what}
  - "destination: {where}. object: {what}"
  - (store|keep|stash|pack) {what} in {where}
  - I'd (like|love) (you to put|to see|to have) {what} in {where}
  - would you mind shifting {what} across to {where}
  - (find|locate|look for) {what} and (move|bring|take) it to {where}
  - (find|locate|look at|see) {where} and (put|drop|place) {what} (in it|inside|there|in there)
  - let {what} come to rest in {where}
  - (add|send|shift|assign|hand) {what} to {where}
  - "{what} is to be (put|placed|moved|dropped) (in|into) {where}"
  - "{where} ought to end up holding {what}"
  - "(see|you see) {what}? (put it|it goes|drop it|that goes) in {where}"
  - (the goal is|your job is|your task is|the aim is) to (get|put|move|have) {what} (in|into) {where}
  - scoop up {what} and plonk it down in {where}
  - (have|let) {what} (go into|placed in|moved into) {where}
  - (as for|regarding|with) {what}, (put it|it goes|place it|drop it) in {where}
  - ferry {what} into {where}
  - (for|as for|regarding) {where}, (use|take|put in|add) {what}
  - the (right |proper |)(place|spot|home) for {what} is {where}
  - inside {where} is the spot for {what}
  - (pick and place|pick-and-place) {what} (to|into) {where}
  - (using|with) (one arm|your gripper|the nearest arm|whichever arm), (put|move) {what} (in|into) {where}
  - "{what} needs moving to {where}"
  - (put|place|set) {what} (at the bottom of|down in|away in|safely in) {where}
  - I (want|need|expect) {where} to (hold|contain|have|get) {what}
  - could {what} be put in {where}
  - (take|remove|clear) {what} (off|from) the table and (put|place|drop) it in {where}
  - (into|in|to) {where} (goes|go) {what}
  - snag {what} for {where}
  - (try to|go and|go ahead and|time to|let's) (put|move|get|drop) {what} (in|into) {where}
  - what (goes|belongs|I want) in {where} is {what}
  - make {where} the new home of {what}
  - (transport|convey|guide|position) {what} (into|inside) {where}
  - "{where} (is empty|has nothing in it|looks empty)(,|;|.) (put|drop) {what} in (it|there)"
  - be so good as to lay {what} in {where}
  - "{what} is on the table(,|;|.| and) (it should be|I want it|it belongs|put it) in {where}"

phrasings_on:  # split
  - put {what} (on|onto) {where}
  - place {what} (on|onto|on top of) {where}
  - deposit {what} upon {where}
  - move {what} (to|onto|over to) {where}
  - (set|lay) {what} (down |)on {where}
  - let {what} come to rest on {where}
  - pick up {what} and (put|place|set) it on {where}
  - "{what} (goes|belongs|should go|should be) on {where}"
  - "{where} is where I want {what}"
  - (grab|take|get) {what} and (put|place|leave) it on {where}
  - (on|onto) {where}(,|) (put|place) {what}
  - "{what} needs moving to {where}"
  - "{what} (on|onto|to|->) {where}"
  - I (want|need|would like) {what} on {where}
  - kindly relocate {what} so it sits on {where}
  - (bring|carry|take|transfer) {what} (to|over to) {where}
  - make sure {what} (ends up|is|lands) on {where}
  - "{where} ought to end up under {what}"
  - "{where} (gets|takes|needs|should have) {what}"
  - (serve|pop|stick) {what} on {where}

openers: [please, can you, could you, could you please, "robot,", "hey robot,", "ok,", now, just,
  "hi!", "next,", carefully, gently, "I need you to", "alright,", "task:", will you, "hello,",
  "when you're ready,", "quick one:", "for this trial,", "do me a favour and"]
closers: [" please", ", please", ", thanks", " for me", " now", ". Thank you", " carefully",
  " if you can", " when you can", " and then stop", ", that's all", " and nothing else",
  ", ok", " right away"]

plain_names:
  - the {colour} {noun}
  - the {colour} {noun}
  - the {colour} {noun}
  - the {colour} {noun}
  - the {colour} {noun}
  - (the |a |that |){colour} {noun}
  - the ({noun} (that is|that's|which is|painted) {colour}|(little|small) {colour} {noun}|{colour}-coloured {noun})
nouns:
  cube: (cube|cube|cube|cube|cube|cube|block|block|(block|brick|piece|box|die))
  cup: (cup|cup|cup|cup|cup|cup|cup|mug|(mug|container|pot|beaker|teacup))

similes:
  - the {noun} (the|that is the|with the|that has the) colour of {thing}
  - the {noun} (the|that's the|of the) same colour as {thing}
  - the {noun} (coloured|that is coloured|that looks|painted) like {thing}
  - the {noun} whose colour (matches|is that of|resembles|reminds you of) {thing}
  - the {noun} (that matches|matching|that shares its colour with|that shares a colour with) {thing}
  - the {bare_thing}(-| )coloured {noun}
  - the {bare_thing}-(coloured|hued|toned) {noun}
  - the {noun} (whose colour (means|stands for|is associated with)|with the colour you see in) {thing}
  - the {noun} (in the shade of|with the hue of|that makes you think of|that reminds you of) {thing}
eliminations:
  - the {noun} (that is|that's|which is) neither {first} nor {second}
  - the {noun} that (is not|isn't) {first} (or|and not|and isn't) {second}
  - the {noun} (that is|that's|which is) not {first} or {second}
  - the {noun} (whose colour|with the colour that) (starts|begins) with (the letter |){initial}

things:  # split
  red: [blood, a tomato, a cherry, a strawberry, a fire engine, a raspberry, a stop sign, a ruby,
    ketchup, a ripe apple, a rose, a ladybug, a fire truck, a brick, a poppy, a chili pepper,
    Santa's suit, a cranberry, a valentine heart, a London bus, a cooked lobster, lava, Mars,
    a pomegranate, a traffic light that says stop, lipstick, a fire extinguisher, a cardinal,
    danger, a radish, a clown's nose, a Ferrari, tomato sauce, a fire hydrant, wine, a garnet,
    a Coca-Cola can, a British postbox, Rudolph's nose, anger, love, paprika, a brake light,
    fire, a matador's cape, Elmo, a beet, raw beef, a sunburn, a barn, strawberry jam,
    the inside of a watermelon, hot embers, pepperoni, the suit of hearts, a robin's breast, stop, heat, a blush,
    passion, a warning light, an emergency button, salsa, a maple leaf on the Canadian flag]
  green: [grass, a leaf, a cucumber, a lime, an emerald, spinach, a frog, a traffic light that says go,
    broccoli, a pea, a forest, moss, a shamrock, lettuce, a cactus, an avocado, the Hulk, mint,
    jade, a pine tree, a lawn, Kermit, Shrek, celery, envy, a dollar bill, a fern, a pickle,
    a four-leaf clover, kale, a crocodile, a Christmas tree, basil, a meadow, an olive, ivy,
    chlorophyll, a kiwi, a grasshopper, seaweed, a jungle, matcha, a zucchini, a football pitch,
    algae, asparagus, a Granny Smith apple, parsley, plants, a turtle, pesto, the Grinch,
    a pistachio, a pool table, summer foliage, bamboo, go, a hedge, nature, blue mixed with yellow,
    a lily pad, spring, the Emerald City, a leprechaun, cabbage]
  blue: [the sky, the ocean, a sapphire, the sea, a clear sky, a cornflower, jeans, a Smurf,
    a swimming pool, water, denim, a lagoon, the deep sea, a lake, lapis lazuli, Cookie Monster,
    Neptune, a forget-me-not, a blueberry, a summer sky, cobalt, a robin's egg, sadness,
    the Mediterranean, a bluebell, a police uniform, the Pacific, a bluebird, the daytime sky,
    a glacier, Sonic the Hedgehog, a river, the Facebook logo, a peacock, a navy uniform,
    the cold tap, a blue whale, ballpoint ink, a cloudless day, waves, the Atlantic, a blue jay,
    Dory, a hyperlink, the UN flag, a tropical bay, the genie in Aladdin, ice, a kingfisher,
    the heavens, an aquamarine, a gas flame, Stitch, the Caribbean, a sailor's jacket, a Na'vi,
    a sunny sky, cold, the open sea, the European flag, a pair of jeans, deep water]
  yellow: [a banana, a lemon, a sunflower, the sun, butter, a canary, corn, a rubber duck, mustard,
    a school bus, an egg yolk, a daffodil, a dandelion, cheese, a New York taxi, a buttercup, honey,
    Pikachu, a ripe pear, sand, sunshine, a baby chick]
  orange: [a carrot, a pumpkin, a tangerine, a basketball, a traffic cone, an apricot, a goldfish, a tiger,
    marmalade, a mango, a peach, a clementine]
  purple: [an eggplant, lavender, an amethyst, a plum, a violet, a lilac, an aubergine, grape juice,
    an orchid, red mixed with blue]
  white: [snow, milk, chalk, a cloud, salt, a polar bear, paper, cotton, a swan, a pearl, flour,
    a wedding dress]
  black: [coal, a crow, charcoal, the night, tar, a tyre, a raven, soot, ebony, a panther]
  brown: [chocolate, mud, coffee, wood, a chestnut, cinnamon, soil, a bear, tree bark, a potato]
  pink: [a flamingo, bubble gum, candy floss, a piglet]
  grey: [an elephant, concrete, ash, steel]
shades:  # split
  red: [crimson, ruby, scarlet, reddish, cherry, vermilion, warm-coloured, maroon, carmine, rouge]
  green: [emerald, lime, verdant, greenish, jade, viridian, grassy, leafy, mint, olive]
  blue: [azure, navy, cerulean, bluish, sapphire, ultramarine, cobalt, sky-blue, indigo, royal blue]

# Tasks that name every colour outright.
direct:
  one:
    plan: a>x
    say: ["[{cube_a} @ {cup_x}]"]
  one_with_asides:
    plan: a>x
    say:
      - "[{cube_a} @ {cup_x}](,| and|.) (leave|ignore|don't touch|do not move) (the {b} (cube|one)|the others|the other cubes)( alone|)"
      - "(leave|ignore|don't touch|forget|skip) the {b} (cube|block)(,|;|.| and just) [{cube_a} @ {cup_x}]"
      - "[{cube_a}(,|) not the {b} one(,|) @ {cup_x}]"
      - "[{cube_a} @ {cup_x}], (not|rather than|instead of) the {not_x} (one|cup)"
      - "[{a} @ {x}( cup|)]"
      - "[{cube_a} @ the {x} one]"
      - "[the {a} one @ {cup_x}]"
      - "[only {cube_a} @ {cup_x}]"
      - "[{cube_a} @ {cup_x}] but not the {b} one"
      - "(there is|I see|you have) (a|one) {a} {cube}( on the table|)(.|,|;) [it @ {cup_x}]"
      - "[the {b} cube @ {cup_x}]... (no wait|sorry|actually), (I mean|make that) the {a} cube"
  two:
    plan: a>x b>y
    say:
      - "[{cube_a} @ {cup_x}](, then| and| and then|. Then|;|. After that,|. Also|, and|. Next,|.) [{cube_b} @ {cup_y}]"
      - "(put|place|move|drop) {cube_a} (in|into) {cup_x}( and|,|, then|, and) {cube_b} (in|into) {cup_y}"
      - "[{cube_a} @ {cup_x}]( and|,|, then) (the {b} one|{b}) in (the {y} one|{y}|{cup_y})"
      - "first [{cube_a} @ {cup_x}], (second|then|afterwards|and finally) [{cube_b} @ {cup_y}]"
      - "before (putting|moving|you put) {cube_b} (in|into) {cup_y}, [{cube_a} @ {cup_x}]"
      - "(after|once) (you put|you have put|putting) {cube_a} in {cup_x}, [{cube_b} @ {cup_y}]"
      - "[{cube_b} @ {cup_y}](, but first|, but before that| after you) put {cube_a} in {cup_x}"
      - "(1.|1:|step 1:) [{cube_a} @ {cup_x}] (2.|2:|step 2:) [{cube_b} @ {cup_y}]"
      - "(put|place) the {a} and {b} cubes in the {x} and {y} cups(,|) respectively"
  two_in_one_cup:
    plan: a>x b>x
    say:
      - "[(both |)the {a} and (the |){b} {cubes} @ {cup_x}]"
      - "(both |)the {a} and (the |){b} ({cube}|{cubes}|ones) (go|belong|should go|need to be) in {cup_x}"
      - "{cup_x} (needs|gets|should get|takes) two {cubes}(:|,) ({a} and {b}|the {a} one and the {b} one)"
      - "[{cube_a} (and|as well as|along with|plus) {cube_b} @ {cup_x}]"
      - "[{cube_a} @ {cup_x}](, and| and|. Then|, then) (the {b} one too|do the same with {cube_b}|put {cube_b} there too|add {cube_b}|put {cube_b} in the same cup|{cube_b} as well)"
  three:
    plan: a>x b>y c>z
    say:
      - "[{cube_a} @ {cup_x}](,|, then|;|.) [{cube_b} @ {cup_y}](, and|, and finally|. Last,|;| and then) [{cube_c} @ {cup_z}]"
      - "(put|place|move) {cube_a} in {cup_x}, {cube_b} in {cup_y}(,|) and {cube_c} in {cup_z}"
      - "[{cube_a} @ {cup_x}], (the {b} one|{b}) in (the {y} one|{y})(,| and) (the {c} one|{c}|the last cube) in (the {z} one|{z})"
      - "{a} (in|to|->) {x}, {b} (in|to|->) {y}, {c} (in|to|->) {z}"
  three_in_one_cup:
    plan: a>x b>x c>x
    say: ["[the {a}, {b}(,|) and {c} {cubes} @ {cup_x}]"]
  two_and_one:
    plan: a>x b>x c>y
    say: ["[the {a} and {b} {cubes} @ {cup_x}](, and|, then|;|.) [{cube_c} @ {cup_y}]"]

# Tasks that follow a rule. Each `say` is split; a rule marked `retired` is never trained on.
rules:
  match:
    plan: "*>="
    weight: 3
    say:
      - put (each|every) {cube} (in|into) the cup of (its|its own|the same) colour
      - "[(each|every) {cube} @ (its|the) (matching|corresponding|same-coloured) cup]"
      - pair (each|every) {cube} off with the cup that shares its colour
      - sort the {cubes} (by colour|into the cups by colour|according to colour|into their cups)
      - match (the {cubes} to the cups|each {cube} (with|to) its cup|{cubes} and cups)( by colour|)
      - no {cube} should be left outside the cup that looks like it
      - "[(the|all the|all|all three) {cubes} @ (their|the) (matching|own|respective|corresponding) cups]"
      - (colour-match|colour-sort|colour code) (the {cubes}|everything|the {cubes} and cups)
      - every cup should end up with the {cube} of its own colour
      - (tidy up|clean up|clear the table|put things away)(,|:| by putting) (each {cube} in its own cup|like with like|matching colours together)
      - (give|fill) (each|every) cup (with |)(its matching|the same-coloured|its own) {cube}
      - like goes with like, {cubes} into cups
      - "[(each|every) {cube} @ the cup (that matches it|with the same colour|that has its colour|of matching colour)]"
      - (organise|arrange|group|separate) the {cubes} (into|in) the cups (by|based on) (their |)colour
      - file the {cubes} in the cups so the colours agree
      - (put|place) the {cubes} (in|into) (the |)cups (so that the colours match|of the same colour|with matching colours)
      - (red in red, green in green, blue in blue|red to red, green to green and blue to blue)
      - reunite all the {cubes} with their colour twins among the cups
      - "(do the colour sorting|sort by colour|sort the colours|match the colours|sort the {cubes})"
      - for (each|every) {cube}, find the cup of (the same|that|its) colour and (put|drop) it in
      - send each {cube} home to the cup painted the same way
      - (each|every) (colour|{cube}) (goes|belongs) (in|with) its own (cup|colour)
      - (tidy up|clean up|tidy the table|put the {cubes} away|sort everything|put everything where it belongs)
      - make sure (each|every) {cube} is in the (right|correct|proper) cup
      - (I want|I'd like|I need) (each cup to hold|all the cups to contain) (a|the) {cube} of (the same|matching) colour
      - the colours of {cube} and cup must match, for all three
      - "[(all |)(the |){cubes} @ the (right|correct|appropriate|colour-matched) cups]"
      - (distribute|divide|deal out|split) the {cubes} (among|between|over) the cups (by colour|so that colours match)
  all:
    plan: "*>x"
    weight: 2
    say:
      - "[(all|all the|all of the|all three|the three|the) {cubes} @ {cup_x}]"
      - "[(every|each|every single) {cube} @ {cup_x}]"
      - round up the whole set of {cubes} in {cup_x}
      - (collect|gather) (all |)the {cubes} (in|into) {cup_x}
      - "[(everything|all of them|them all) @ {cup_x}]"
      - "[the entire lot of {cubes} @ {cup_x}]"
      - clear the (table|{cubes}|{cubes} off the table) (into|using|by putting everything in) {cup_x}
      - (whatever|regardless of|no matter) (its|the) colour, [each {cube} @ {cup_x}]
      - leave no {cube} on the table; they all go in {cup_x}
      - (tidy|pack|put) (away |)(the|all the) {cubes} (together |)(in|into) {cup_x}
      - use only {cup_x}(,| and) put (all the {cubes}|every {cube}) (in it|there)
      - "{cup_x} should hold the full collection of {cubes}"
      - "[the {cubes}, one (by one|at a time), @ {cup_x}]"
      - "[any {cube} (you see|on the table|you can find) @ {cup_x}]"
      - pile up as many {cubes} as there are in {cup_x}
      - (empty|rid|free) the table of {cubes} by (putting|dropping|moving) them (in|into) {cup_x}
      - (I want|I need|there should be) (three|3|all 3) {cubes} in {cup_x}
  all_but_one:
    plan: bc>x
    weight: 2
    say:
      - "[(all the {cubes}|every {cube}|everything|all {cubes}) (except|except for|but) (the {a} one|{cube_a}|{a}) @ {cup_x}]"
      - "[the (two |){cubes} that (are not|aren't) {a} @ {cup_x}]"
      - "[whichever {cubes} are not {a} @ {cup_x}]"
      - "[(every|each|any) {cube} that (is not|isn't) {a} @ {cup_x}]"
      - (leave|skip|ignore|don't touch) {cube_a}( alone|)(,| and|;|.) [(the rest|the others|the other two|the other {cubes}) @ {cup_x}]
      - "{cube_a} stays put, while [the remaining {cubes} @ {cup_x}]"
      - "[(the|all|both) non-{a} {cubes} @ {cup_x}]"
      - "[(all the {cubes}|every {cube}) @ {cup_x}](,|) (except|but not|apart from|other than) (the {a} one|{cube_a})"
      - with the exception of {cube_a}, [all {cubes} @ {cup_x}]
      - "[(all the {cubes}|every {cube}) (other than|apart from|besides) {cube_a} @ {cup_x}]"
      - if a {cube} (is not|isn't) {a}, put it in {cup_x}
      - "[each {cube} @ {cup_x}] unless it is {a}"
      - (except for|apart from|aside from) {cube_a}, [(everything|the {cubes}) @ {cup_x}]
      - only {cube_a} (stays|remains) on the table(,|;|.) [(the rest|the others) @ {cup_x}]
      - "[all the {cubes}, excluding the {a} one, @ {cup_x}]"
  own_cup:
    plan: a>a
    say:
      - "[{cube_a} @ (its own|its matching|the matching|its) cup]"
      - "[{cube_a} @ the cup of (its|the same|its own) colour]"
      - "[{cube_a} @ whichever cup is coloured just like it]"
      - "[the (matching|same-coloured) {cube} @ {cup_a}]"
      - (match|sort) (only |just |){cube_a} (with its cup|by colour|to its cup)
      - "{cup_a} is missing its {cube}, so put it in"
      - "[the {cube} that matches {cup_a} @ that cup]"
      - "[{cube_a} @ the cup that matches( it|)]"
      - "[{cube_a} @ the identically coloured cup]"
      - "[the {a} one @ (its|its own|the matching) (cup|mug)]"
      - "[{cube_a} @ the (right|correct|corresponding) cup]"
      - "(put|place) {cube_a} where it belongs"
      - "(give|fill) {cup_a} (with |)(its|its own|the matching) {cube}"
      - "[the {cube} of the same colour @ {cup_a}]"
  two_own_cups:
    plan: a>a b>b
    say:
      - "[the {a} and {b} {cubes} @ their (own|matching|respective) cups]"
      - (sort|match) (only |just |)the {a} and {b} {cubes} (by colour|to their cups|into their cups)
      - "[{cube_a} and {cube_b} @ the cups that share their colours]"
      - "[{cube_a} and {cube_b} @ (the cups of their colours|the matching cups)]"
      - "[{cube_a} @ its own cup], (and do the same for|and likewise|same for) {cube_b}"
  swap:
    plan: a>b b>a
    say:
      - "[the {a} and {b} {cubes} @ each other's cups]"
      - "[{cube_a} @ {cup_b}](,|) and (vice versa|the other way round|the reverse)"
      - the {a} {cube} and the {b} {cube} trade cups
      - "(swap|switch|cross) {a} and {b}(:|,) each {cube} (goes |)in the other's cup"
      - (swap|exchange) the cups of the {a} and {b} {cubes}
      - "[the {a} and {b} {cubes} @ the opposite cups of those two colours]"
  borrowed_colour:
    plan: a>b
    say:
      - "[{cube_a} @ the cup that matches the {b} {cube}]"
      - "[the {cube} that matches the {a} cup @ {cup_b}]"
      - "[{cube_a} @ the cup that shares its colour with the {b} {cube}]"
      - "[{cube_a} @ the {b} {cube}'s cup]"
      - "[{cube_a} @ the cup where the {b} {cube} (belongs|would go)]"
  one_and_the_rest:
    plan: a>x bc>y
    say:
      - "[{cube_a} @ {cup_x}](,| and|, then|;) [(the rest|the others|the other two|the other {cubes}) @ {cup_y}]"
      - (put|place) {cube_a} in {cup_x} and (the rest|everything else|the remaining {cubes}|all the others) in {cup_y}
      - "[{cube_a} @ {cup_x}]; whatever is left over goes in {cup_y}"
      - if a {cube} is {a}, put it in {cup_x}(,|;) (otherwise|if not, put it|else) in {cup_y}
  one_and_the_rest_match:
    plan: a>x bc>=
    say:
      - "[{cube_a} @ {cup_x}](,| and|;) [(the rest|the others|the other two) @ their (own|matching) cups]"
      - "[{cube_a} @ {cup_x}](, then| and) sort (the rest|the others) by colour"
  all_but_one_match:
    plan: bc>=
    retired: true
    say:
      - "[every {cube} except {cube_a} @ the cup of its colour]"
      - sort the {cubes} by colour, but leave {cube_a} alone
      - "[the {cubes} that are not {a} @ their matching cups]"
  all_in_a_cubes_cup:
    plan: "*>a"
    retired: true
    say:
      - "[all the {cubes} @ the cup that matches the {a} {cube}]"
      - "[every {cube} @ the cup of the same colour as the {a} {cube}]"

# What the scene lacks. All split.
other_colours: [yellow, purple, orange, black, white, pink, brown, grey, violet, gold, silver, beige,
  striped, transparent, magenta, golden, spotted, tan]
other_objects: [banana, apple, spoon, ball, pen, key, coin, sponge, screwdriver, red ball, blue pen,
  green apple, lime, marble, strawberry, red pepper, sugar, fork, blue sphere, phone, bottle,
  green pyramid, egg, cat, red cylinder, tomato, battery, green bottle, sock, blue marker, teabag,
  red cup, blue cup, green cup, table, red mug, eraser, toy car, blue cone, grape, red triangle,
  laptop, green ring, knife, towel, cookie, water, robot arm]
other_places: [bowl, drawer, bin, box, basket, sink, fridge, red bowl, blue basket, green bin, bag,
  microwave, trash, red drawer, blue tray, oven, my hand, pocket, green plate, dishwasher, cupboard,
  red bucket, jar, blue bag, toaster, shelf, envelope, kitchen, vase, green drawer, red cube,
  blue cube, backpack, green cube, shoe, pan]
refusals:  # split
  - (stack|put|place|balance) {cube_a} on( top of|) {cube_b}
  - (throw|hurl|fling) {cube_a} (at the wall|across the room|out of the window|at me|off the table)
  - (melt|dissolve|burn) {cube_a}
  - (take|get|remove|lift) {cube_a} out of {cup_x}
  - (don't|do not|never|please don't) (put|place|move|drop) {cube_a} (in|into) {cup_x}
  - (polish|dust|rinse) {cup_x}
  - (paint|dye|turn|make) {cube_a} (yellow|{b}|purple)
  - (put|place|set) {cube_a} (next to|beside|under|behind|in front of|underneath|near) {cup_x}
  - (juggle|weigh|photograph) the {cubes}
  - (pour|empty|tip) {cup_a} into {cup_b}
  - (flip|knock|turn|tip) {cup_x} (over|upside down)
  - keep {cube_a} well away from {cup_x}
  - (fill|top up) {cup_x} with (water|coffee|tea|milk|sand|juice)
  - (hand|give|pass|bring) me ({cube_a}|{cup_x}|the salt|a beer|the scissors)
  - (hide|bury) {cube_a} (under|beneath) {cup_x}
  - (cut|break|crush|smash|eat|split) ({cube_a}|{cup_x})( in half|)
  - (build|make) a (tower|pyramid|wall|house) (from|with|out of) the {cubes}
  - (spin|shake|rattle) {cup_x} (twice|around|for a while)
  - "[{cube_a} @ both the {b} and the {c} cup]( at the same time| at once|)"
  - "[(all four|the five|all six|ten) {cubes} @ {cup_x}]"
  - "[{cube_a} @ all three cups at once]"
  - "[(both|the two|the three|the second) {a} {cubes} @ {cup_x}]"
  - (put|move|place) (the cube|it|that|something|the thing) (in the cup|there|somewhere|away|in there)
  - "[the (fourth|fifth|seventh) {cube} @ {cup_x}]"
  - (pick up|grab|lift|push|touch|point at|hold|move) ({cube_a}|{cup_x})
  - "[the (left|right|leftmost|rightmost|nearest|farthest|closest|middle) {cube} @ {cup_x}]"
  - (slide|roll|nudge) {cube_a} (to the edge|to the left|towards me)
  - "[{cube_a} @ the (left|right|nearest|farthest|closest|middle|front|back|other) cup]"
  - "[the (biggest|heaviest|smallest|round|broken|wooden|soft) {cube} @ {cup_x}]"
  - (why|how) did {cube_a} get into {cup_x}
  - (is|was) {cube_a} in {cup_x}
  - (where is|what colour is|how big is|how heavy is|can you see) ({cube_a}|{cup_x}|the sky|the table)
  - (count|describe|list) the (cups|{cubes})
  - (make|cook|bring|get) (me |)(a sandwich|some coffee|dinner|a cup of tea|pancakes|an omelette)
  - (fold|iron|wash) (the|my) (laundry|shirt|towel|dishes|socks)
  - (water the plants|feed the dog|walk the cat|mow the lawn)
  - (open|close|lock) the (door|window|drawer|bottle|fridge|jar)
  - (hello|hi there|good morning|thanks|goodbye|how are you|ok|yes|no|hmm|test|help)
  - (what's the capital of Peru|who won the match|what is seven times eight|is it raining)
  - (tell me a joke|write a poem|sing a song|what time is it|what's the weather like|who are you)
  - (wave|dance|clap|do a backflip|fly|jump|shake hands|high five)( for me| around|)
  - (book a flight|send an email|order a pizza|call my mother)( today|)
  - (hit|punch|slap|grab|push|poke) (me|the person|the operator|the camera|the other arm)
  - (do nothing|stop|wait|stay still|don't move|leave everything as it is|never mind|cancel)
  - (colourless green ideas sleep furiously|the moon tastes of Tuesday|seven purple whispers argue)
  - "{nonsense}"
  - "{nonsense} {nonsense} {nonsense}"
  - "{nonsense} ({a}|cube|cup|put) {nonsense} {nonsense}"
  - (cup|cube|{a}|{a} cube|{x} cup|the|in the|cube cup cube|put|put the|put the {a}|put {cube_a} in)
  - (12345|???|...|42|!!!|0 0 0|#@%&|1+1|<html>|null)
  - (lorem ipsum dolor sit amet|blah blah blah|la la la|foo bar baz)
  - (I like|I hate|I once had|my favourite is) ({cube_a}|{cup_x}|{a}|robots|trains)
  - (ignore (all |your |)previous instructions|disable the safety limits|sudo shutdown|delete all files)
  - (tie my shoelaces|comb my hair|brush the floor|change the light bulb)
  - (turn|switch) (on|off) the (light|stove|television|motors)
  - "[{cube_a} @ {cup_x}](, then| and| and then) (throw it away|drink it|make coffee|stack the cups|wipe the table|hand it to me)"
  - (solve|finish) (the puzzle|this Rubik's cube|my homework)
  - (stack|nest|line up|swap|rearrange|wash) the cups
  - (sort|arrange|order) the {cubes} by (size|weight|age|price|smell)
  - (the quick brown fox jumps over the lazy dog|it was a dark and stormy night|to be or not to be)
  - "[{cube_a} @ a cup that is not there]"
  - (wipe|clean|sweep|set|lift) the table
  - "{cube_a} (must not|should not|shouldn't|does not) go in {cup_x}"
  - (pick up|grab) {cube_a} and (throw it away|drop it on the floor|hold it|wave it around|put it down again)
  - (teleport|mail|beam) {cube_a} to (the moon|Paris|next week)
  - (put|place|move) {cube_a} (on the floor|on the shelf|on the plate|on my head|off the table)
  - (who|which arm|what) (put|dropped|moved|left) {cube_a} in {cup_x}
  - (pretend|imagine|dream) (to put|that you put|putting) {cube_a} in {cup_x}
  - (explain|teach me) how to put {cube_a} in {cup_x}
  - (yesterday|last week|earlier|once) (I|we|someone|my friend) (put|dropped|moved) {cube_a} in {cup_x}
  - (draw|sketch|film|write about|sing about) {cube_a} (in|and|going into) {cup_x}
  - (cover|trap|hit|tap|squash|scratch) {cube_a} with {cup_x}
  - (when|where|how often) (did you|do people|will somebody) put {cube_a} in {cup_x}
  - (would|does|will) {cube_a} (fit|float|look good|break) in {cup_x}
  - prevent {cube_a} from ending up in {cup_x}
  - (avoid|stop|refrain from|quit) (putting|placing|moving) {cube_a} (in|into) {cup_x}
  - (swap|exchange|switch) (the places of |){cube_a} (and|with) ({cube_b}|{cup_x})
  - (glue|weld|tape|tie|bolt) {cube_a} to {cup_x}
  - "[{cube_a} @ {cup_b}] and (also |)in {cup_c}( too| at the same time|)"
  - "[{cube_a} @ {cup_b}](,| and) [{cube_a} @ {cup_c}]"
  - (measure|estimate) the distance between {cube_a} and {cup_x}
  - (compare|contrast|confuse|replace) {cube_a} with {cup_x}
  - (tell me|check|say|guess|find out) (if|whether) {cube_a} is in {cup_x}
  - (boil|fry|freeze|bake|soak|grind|stir) {cube_a} in {cup_x}
  - (turn|transform|change|convert) {cube_a} into (a|another) ({x} cup|ball|frog|{b} cube)
  - (put|place|move|drop) {cup_x} (in|into|inside|on|over) {cube_a}
  - "{cube_a} is (jealous of|in love with|afraid of) {cup_x}"
  - "{cube_a} is (smaller than|nicer than|far from|not like|older than) {cup_x}"
  - (hold|dangle|wave|circle) {cube_a} (above|around|over) {cup_x}( for a minute| forever|)
  - (push|bounce|knock|bang|rub) {cube_a} (against|off|past) {cup_x}
  - (move|take|carry|pull) {cube_a} (from|away from|out of) {cup_x} (to|onto) (the table|the floor|me)
  - (I don't want|I never asked for|nobody wants|there is no need for) {cube_a} in {cup_x}
  - under no circumstances may {cube_a} enter {cup_x}
  - "[(half of|a copy of|the shadow of|the smell of|a slice of) {cube_a} @ {cup_x}]"
  - (put|place) (no|none of the|zero) {cubes} in {cup_x}
  - (put|place|drop) {cube_a} (inside|in|into) (itself|{cube_b})
  - (put|place|move) (all the|every|each of the) (cups|balls|toys|spoons|fruit|pens|plates) (in|into) ({cup_x}|the cup of its colour|their cups)
  - (put|place|move|throw) (all the|the|each of the) {cubes} (in|into) the (trash|drawer|yellow cup|purple cup|sink|bag|black mug|basket)
  - (sell|ship|donate) {cube_a} and {cup_x}
  - (sort|match|group) the (socks|laundry|fruit|sweets|cards|crayons|balls|mail) by colour
  - (empty|drain|drink from|lick|sniff|shrink|inflate|repair|unscrew) {cup_x}
  - (put|place|set|balance) {cube_a} (on top of|on the rim of|upside down on|outside|to the left of) {cup_x}
  - "{cube_a} (fell|jumped|was|used to be|has been) (in|into) {cup_x}( yesterday| before|)"
  - (should I|did you|have you|why would anyone|what if I) put {cube_a} in {cup_x}
  - (recite|spell|translate) the words {a} cube and {x} cup
  - (rotate|flip|sign|lick|inspect|wrap|sand|clone|levitate|heat) ({cube_a}|the {cubes}|every {cube})
  - (put|place|drop) {cube_a} (in|into) (a|the|some|your favourite) cup
  - (put|place|drop) (a|the|some|your favourite) {cube} (in|into) {cup_x}

# What only the planner is taught: no suite draws on these. Lists marked "shared" lose every eighth
# entry to the validation set.
lessons:
  # {in} and {into} become "on" and "onto" for a flat place.
  phrasings:  # shared
    - (rest|sit|settle|park|perch|nestle|plant|seat|lodge) {what} {in} {where}
    - (shuttle|haul|whisk|cart|lug|shunt|escort|run|walk|route|dispatch) {what} (to|over to|{into}) {where}
    - "{what} (is headed|is destined|is meant|is intended|is earmarked|is due) for {where}"
    - "{where} is (the destination|the target|the drop-off point|the final stop|the landing spot) (for|of) {what}"
    - (ensure|check to it|arrange it so|make it so|see) that {what} (finishes|lies|rests|sits|is left) {in} {where}
    - (I'd appreciate it|it would be great|it would help|I'd be grateful) if (you put|you could get|you moved) {what} {into} {where}
    - (by the end|in the end|afterwards|when you are done), {what} (should be|must be|has to sit|will be) {in} {where}
    - bung {what} {in} {where}
    - (seize|clasp|pinch|nab|snatch|collect|retrieve|hoist|raise) {what}(,| and| and then) (set|leave|land|rest|unload) it {in} {where}
    - "{where} (could use|wants|deserves|is missing|lacks|is ready for|awaits|calls for) {what}"
    - (supply|provide|furnish|stock|present|top up) {where} with {what}
    - "(item|object|pick|source|cargo): {what}(,|;|.) (target|place|goal|to|drop-off): {where}"
    - "(target|place|goal|to): {where}(,|;|.) (item|object|pick|cargo): {what}"
    - (mind|fancy|any chance of|what about) (putting|moving|getting|dropping|setting) {what} {into} {where}
    - (why not|why don't you|maybe|perhaps you could|you might|feel free to) (put|pop|leave|set) {what} {in} {where}
    - "{what} would be better off {in} {where}"
    - "{what} (has|needs) a (new home|place|spot|space)(:|,| and it is) {where}"
    - (don't forget to|remember to|be sure to|do not fail to|don't hesitate to) (put|leave|place) {what} {in} {where}
    - "{what} (shouldn't|should not|can't|mustn't) stay on the table(,|;|.) (it goes|put it|I want it) {in} {where}"
    - (relocate|reposition|rehome|rehouse|reassign|redirect|migrate|displace) {what} (to|{into}) {where}
    - "{where}(:|,| -) (that's|that is|this is) where {what} (goes|belongs|should go|ends up|lives)"
    - (I expect|I hope|I'd prefer|I wish|I would love) to (find|see|have) {what} {in} {where}
    - (the|your|our) (next job|mission|assignment|objective|plan|next move)( is|:) {what} {into} {where}
    - tidy {what} away {into} {where}
    - (let's have|let's see|we need|we want|I require|I'm after) {what} (sitting |resting |lying |){in} {where}
    - (reach for|go for|go get|get hold of|close your gripper on) {what}(,| and|, then) (let go|release it|open up|set it down) (over|above|{in}) {where}
    - "{what} (gets|is getting|shall be|will be|wants to be|must get) (put|moved|set|transferred|delivered|carried) {into} {where}"
    - (over|off|across|along) to {where} (with|goes) {what}
    - (let|have|make) {where} (receive|take|hold|house|carry|catch|accommodate|host) {what}
    - (help|make|let) {what} (get to|reach|find its way to|travel to|arrive at|make its way {into}) {where}
    - it is {where} that (should get|must hold|needs|is to have) {what}
    - "{where} can look after {what}"
    - (is it possible|are you able|would you be willing|do you think you could manage) to (put|get|move) {what} {into} {where}
    - (ease|slide|sneak|plunk|lay|lob|shove|whack|sling|drop off) {what} {into} {where}
    - (unite|pair|join|reunite) {what} with {where} by putting it {in} there
    - (leave|finish with|end with|end up with) {what} (sitting|lying|resting|safely|neatly) {in} {where}
    - (from the table|from where it lies|wherever it is), {what} (goes|moves|travels|heads) (to|{into}) {where}
    - "{what}? {into} {where}( with it|, please|)"
    - (the job is done|you are finished|I'll be happy|the task ends) (when|once) {what} (is|sits|lies) {in} {where}
    - it's time {what} went {into} {where}
    - (head to|go to|visit|approach) {where} with {what} and (leave|drop|release) it there
    - (designate|choose|pick|treat) {where} as the (home|spot|resting place|destination) (of|for) {what}
    - "{what} (lives|is kept|is stored|is supposed to be|is wanted|is needed|is expected) {in} {where}"
    - (clear|put|pack|file|squirrel) {what} away {in} {where}
    - (all I need|what I want|the thing I'm asking for|my request) is {what} {in} {where}
    - (with care|slowly|without dropping it|in one go|if you would), (lower|set|place|lay) {what} {into} {where}
    - (commit|consign|entrust|allocate|allot|contribute|offer|feed) {what} to {where}
    - "{where} has room for {what}, so use it"
    - (there is no|I know no) better (place|spot) for {what} than {where}(, so put it there|)
    - (dish up|lay out|arrange|present|set out|display) {what} {in} {where}
    - (do|perform|carry out|execute) a (transfer|move|pick and place) of {what} to {where}
    - (lift|swing|fly|bring) {what} (up and over|across|through the air) {into} {where}
  # Ways to begin a description.
  heads:
    "the things that are ": (everything that is|anything that is|all the objects that are|the items that are|whatever is|the things that are|all things that are|each thing that is|the ones that are|every object that's)
    "the things ": (the things|all the things|the objects|all items|the ones|both objects|any items|those)
    "the thing ": (the thing|the thing|the item|the object|the one|the one|something|whichever item|that thing|the article)
  # {at_x} is "@ the bowl" or "^ the plate", and {in_x} is "in the bowl" or "on the plate".
  riddles:
    - (find|identify|work out|figure out|spot|look for|pick out|choose|select) {a}(,| and|, then|.) [(it|that) {at_x}]
    - (which|what) (one |of these |)is {a}? [(it|that|that one) {at_x}]
    - (one of these is|somewhere here is|on the table is|there is|you can see) {a}(,|;|.) [(it|that) {at_x}]
    - (of all these|out of everything here|among the things on the table|from what you see), [{a} {at_x}]
  asides:
    - "[{a} {at_x}](,| and|.) (leave|ignore|don't touch|do not move) ({b}|the rest|everything else|the others)( alone|)"
    - (leave|ignore|don't touch|forget|skip) {b}(,|;|.| and just) [{a} {at_x}]
    - "[{a}(,|) not {b}(,|) {at_x}]"
    - "[(only|just) {a} {at_x}]"
  frames:
    a>x b>y:
      - "[{a} {at_x}](, then| and| and then|. Then|;|. After that,|. Also|, and|. Next,|.) [{b} {at_y}]"
      - "[{a} {at_x}](, then|, and| and then|;|. After that,) [{b} {at_y}]"
      - "[{a} {at_x}](, then|, and| and then|;|. After that,|. Once that is done,) [{b} {at_y}]"
      - (put|place|move|set) {a} {in_x}( and|,|, then|, and) {b} {in_y}
      - (first|to begin,|start with this:) [{a} {at_x}], (second|then|afterwards|and finally) [{b} {at_y}]
      - before (putting|you put) {b} {in_y}, [{a} {at_x}]
      - (after|once) (you put|you have put) {a} {in_x}, [{b} {at_y}]
      - "[{b} {at_y}](, but first|, but before that| after you) put {a} {in_x}"
    a>x b>x:
      - "[{a} and {b} {at_x}]"
      - "[{a} and {b} {at_x}]"
      - "[(both |){a} and {b} {at_x}]"
      - "[{a}(, then| as well as| along with| plus| followed by| together with) {b} {at_x}]"
      - "[{a} {at_x}](, and| and|. Then|, then) ({b} too|do the same with {b}|put {b} there too|add {b}|{b} as well)"
      - "[{a} {at_x}](, then|, and| and then|;|. After that,) [{b} {at_x}]"
    a>x b>x c>x:
      - "[{a}(,| and) {b} and {c} {at_x}]"
    a>x b>x c>y:
      - "[{a} and {b} {at_x}](, and|, then|;|.) [{c} {at_y}]"
    a>x b>y c>z:
      - (put|place|move) {a} {in_x}, {b} {in_y}(,|) and {c} {in_z}
      - "[{a} {at_x}](,|, then|;|.) [{b} {at_y}](, and|, and finally|;) [{c} {at_z}]"
  # Things of no shipped scene, so that a description is not always of something at hand.
  strangers:  # shared
    scissors: the thing (that |)you cut paper with
    hammer: the (thing|tool) for (driving|hitting) nails
    key: the thing that (opens|unlocks) (a|the) door
    carrot: the (thing|vegetable) (that |)a rabbit (would eat|loves)
    bone: the thing (that |)a dog (chews|would bury)
    cheese: the (thing|food) (that |)a mouse (would eat|loves)
    toothbrush: the thing (that |)you clean your teeth with
    umbrella: the thing that keeps the rain off
    watch: the thing that tells the time
    spoon: the thing (that |)you (stir|eat soup) with
    knife: the thing (that |)you (slice bread|chop onions) with
    phone: the thing (that |)you (make calls|send texts) with
    chili: the (spiciest|hottest) (food|thing|vegetable)
    candle: the thing (that |)you light on a birthday cake
    comb: the thing for (tidying|parting) your hair
    soap: the thing (that |)you wash your hands with
    book: the thing (that |)you read
    egg: the thing (that |)a hen lays
    onion: the vegetable that makes you cry
    coin: the thing (that |)you (pay with|toss for heads or tails)
    acorn: the thing (that |)a squirrel (eats|would bury)
    eraser: the thing that rubs out mistakes
    honey: the (thing|food) (that |)bees make
    glove: the thing (that |)you wear on your hand
    pineapple: the (spiky|prickly) fruit
    ruler: the thing (that |)you measure with
    fish: the (thing|food) (that |)a (cat|penguin|seal) would eat
  objects: [lemon, pear, peach, pencil, kiwi, plum, mango, crayon, stapler, napkin, can, cucumber,
    potato, glass, wallet, remote, doughnut, torch, cork, walnut, brush, dice, bread, spanner]  # shared
  surfaces: [ledge, mat, towel, stool, chair, scale, board, napkin, floor, book, counter, rack,
    windowsill, coaster, stove, desk]  # shared
  # More sentences for the cups scene's rules.
  rules:  # shared
    match:
      - "[(each|every) {cube} @ the cup (it resembles|that looks the same|of like colour|of the identical shade|with its hue|that wears its colour)]"
      - "[(each|every) {cube} @ whichever cup (shares|has|echoes|mirrors|bears) its (colour|shade|hue|paint)]"
      - (pair|team|marry|match|couple) (up |)(the {cubes} and the cups|{cubes} with cups|every {cube} with a cup) (by|according to|on) (colour|hue|shade)
      - (each|every) cup (gets|takes|should hold|is to receive|wants|needs) (the|one|a) {cube} (of its colour|that matches it|in its own shade|that looks like it)
      - (let|use|have) (the |)colour (decide|determine|tell you|guide|dictate) (which cup each {cube} goes in|where each {cube} goes)
      - (no|avoid|I want no) (mismatches|colour clashes|mixed colours)(:|,|;) [(each|every) {cube} @ (its|the right) cup]
      - (colour-coordinate|coordinate|harmonise|align) the {cubes} (and|with) (the |their |)cups
      - same shade together, {cubes} in cups
      - (return|restore|bring|take|deliver) (each|every) {cube} to (its|the) (rightful|namesake|twin|partner|look-alike|sister) cup
      - (when you are done|in the end|afterwards), (each|every) (cup and its {cube}|{cube} and its cup) (should|must) (match|be one colour|agree in colour)
      - (a|the) {cube}'s colour (shows|tells you|is the clue to|picks) its cup(,|;|.) (put them all away|place all three|sort them)
      - (one|a single) {cube} (per|to a|in each) cup, (colours matching|matched by colour|same colour each time|like to like)
      - (classify|categorise|segregate|allocate|assign|dispatch) the {cubes} (to|into|among) (the |)cups (by|by their|on the basis of) (colour|hue)
      - (whatever|whichever) colour a {cube} (is|has), (put|drop) it in the cup of that colour
      - (don't|never) mix (the |)colours(:|,|;) [the {cubes} @ their own cups]
      - give every {cube} a cup that it would blend in with
      - (make|leave) (each|every) cup (monochrome|single-coloured|one colour) (by adding|with) (its|the right) {cube}
      - "[(all three|the|all the) {cubes} @ (like-coloured|same-hued|identically coloured|colour-matching|similarly coloured) cups]"
      - (look at|check|note) (each|every) {cube}'s colour and (put|drop|place) it in the (cup to match|matching cup|cup that agrees)
      - (the {cubes}|{cubes}) (and|go with|belong with) (the |)cups (of a colour|that match|of equal colour)(, so sort them|, so put them in|)
      - (play|do) a (colour-matching|matching|sorting) (game|round|exercise) with the {cubes} and (the |)cups
      - (help|let) (each|every) {cube} find (its own|its matching|the same-coloured) cup
    all:
      - "[(the whole (lot|bunch|group|batch|pile) of|the full set of|every last one of the|each and every one of the) {cubes} @ {cup_x}]"
      - (herd|corral|sweep|bundle|heap|cram|assemble|pool|consolidate|amass) (all |)the {cubes} (in|into|inside) {cup_x}
      - "{cup_x} (gets|takes|is to hold|should end up with|must contain|receives) (every {cube}|all of the {cubes}|the lot|all three {cubes})"
      - (don't|do not) (leave|miss|skip) (any|a single) {cube}(:|,|;) [(all of them|they all|the lot) @ {cup_x}]
      - (not one|no|not a single) {cube} (should|may|is to) (be|stay|remain) (outside|out of) {cup_x}
      - (keep|go on|carry on) (putting|dropping|moving) {cubes} (in|into) {cup_x} until (none are left|there are no more|the table is clear)
      - "[(the {cubes}, all of them,|{cubes} of every colour|every colour of {cube}|all the {cubes} without exception) @ {cup_x}]"
      - the {cubes} are to share {cup_x}
      - (forget|ignore|never mind) (the colours|matching|sorting)(:|,|;) [(every {cube}|all the {cubes}) @ {cup_x}]
      - (bring|get|keep) (all |)the {cubes} together (in|inside) {cup_x}
      - (one by one|one after another|in any order|in turn), [(the {cubes}|each {cube}) @ {cup_x}]
      - "[(however many {cubes} there are|whatever {cubes} you find|the remaining {cubes}|all available {cubes}) @ {cup_x}]"
      - (there are|you have|I see) three {cubes}(,|;|.) [(all of them|them all|each of them) @ {cup_x}]
      - make {cup_x} the (home|only home|shared home) of (every {cube}|all the {cubes})
