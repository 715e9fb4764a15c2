# Four fruits and a bottle, with a bowl on the left and a plate on the right. Sentences are
# model-written. Metres, radians and kilograms.
version: 1
things:
  banana:
    colour: [0.97, 0.83, 0.16]
    called: [yellow banana]
    grip: across
    parts:
      - {shape: capsule, size: [0.03, 0.08], turn: [0, 1.5708, 0], mass: 0.03}
      - {shape: capsule, size: [0.026, 0.054], at: [0.041, -0.008, 0], turn: [0, 1.5708, -0.5]}
      - {shape: capsule, size: [0.026, 0.054], at: [-0.041, -0.008, 0], turn: [0, 1.5708, 0.5]}
      - {shape: cylinder, size: [0.009, 0.016], at: [0.068, -0.024, 0], turn: [0, 1.5708, -0.7], colour: &stalk [0.36, 0.25, 0.1], solid: false}
      - {shape: sphere, size: [0.009], at: [-0.063, -0.02, 0], colour: *stalk, solid: false}
    described:
      - the (long|longest|curved|bent|crescent-shaped|elongated) fruit
      - the fruit (shaped like|that looks like) (a crescent|a boomerang|a smile|the moon|a telephone)
      - the fruit that (grows|comes|is sold|hangs) in (bunches|hands)
      - the (only |)fruit that (is not|isn't) round
      - the fruit (in|that goes in|used for) (a split|banoffee pie|a sundae)
      - the (softest|mushiest|creamiest|starchiest) fruit
      - the fruit (that |)(tennis players|runners|cyclists) eat for energy
      - the plantain's sweet cousin
      - the fruit (that |)you (mash|mash up) for (babies|bread|a baby)
      - the fruit (the colour of|as yellow as) (the sun|butter|a canary)
      - the fruit (that |)(a monkey|a gorilla|a chimp) (would pick|likes best|prefers)
    among:
      - (all four|the four|all the) (fruits|pieces of fruit)
      - everything (except|but|apart from) the bottle
  lime:
    colour: [0.36, 0.72, 0.14]
    called: [green lime]
    parts:
      - {shape: sphere, size: [0.038], mass: 0.03}
      - {shape: capsule, size: [0.028, 0.046], turn: [0, 1.5708, 0], solid: false}
      - {shape: capsule, size: [0.01, 0.052], turn: [0, 1.5708, 0], solid: false}
    described:
      - the (tartest|tangiest|sharpest|zestiest|most tart|most tangy) (fruit|one|thing|item)
      - the (fruit|thing|one) that (makes|would make) (you|your mouth|your lips|your face) (pucker|pucker up|wince|scrunch up|screw up)
      - the (fruit|thing|one) (with|that has) the (most acid|lowest pH|highest acidity|most citric acid|strongest tang)
      - the (least sweet|least sugary|most bitter|most mouth-puckering) (fruit|one)
      - the (green|small green|little green) (fruit|citrus|citrus fruit)
      - the (fruit|thing|citrus) (in|that goes in|squeezed into|used for|that garnishes) (a mojito|a margarita|a gin and tonic|a caipirinha|guacamole)
      - the (fruit|one|thing) that is (too sour|too tart|too acidic|too sharp) to (eat|bite into|eat on its own|enjoy raw)
      - the fruit that would make a child grimace
      - the (sour|tart|acidic|tangy|sharp-tasting|acid) (fruit|one|thing|citrus)
      - (whichever|whatever) fruit (is|tastes) (the tartest|most acidic|least sweet|sourer than the rest|the most sour)
      - the (fruit|one) (that is |)(sourer|more acidic|more tart|tangier) than (all the others|the rest|any other|an orange)
      - the (lemon's green cousin|green relative of the lemon|fruit most like a lemon|one that tastes like a lemon)
      - the (smallest|tiniest|littlest) (fruit|citrus)
      - the (fruit|thing) (that |)you (squeeze|squirt) (over|on) (tacos|fish|a curry|pad thai)
      - the (fruit|one) that (tops|wins|leads|ranks first) (for|in|on) (sourness|acidity|tartness)
      - the one that bites back hardest on the tongue
      - "(one of these fruits is very sour|I love sour flavours|I want something tart): (it|that one|the best match|the right fruit)"
      - "(compare|rank|think about) the fruits (by|for) (sourness|acidity|tartness): (the winner|the top one|the strongest|the most extreme)"
      - the (fruit|one) (with|that has) the (most sour|most acidic|tartest|most biting|harshest) (flavour|juice|bite|kick)
      - the (fruit|one|thing) that (sets your teeth on edge|makes your eyes water|stings your tongue|makes you squint|makes you pull a face)
      - the (fruit|thing) (that goes with|served with|you bite after) (tequila|tequila and salt|a Corona)
      - the (fruit|one) (that |)(nobody|no one|few people) would eat (raw|whole|plain|without sugar)
      - the (fruit|one) (furthest|farthest) from (sweet|sweetness|being sweet)
      - the fruit closest to vinegar in flavour
      - the (fruit|one) (highest|richest|strongest) in (acid|acidity|sourness|tartness)
      - the (sourest|tartest|most acidic|least sweet) (of the fruits|of them all|of the lot|piece of fruit|produce|food here)
      - the (fruit|thing) (in|used for) (key pie|ceviche|a daiquiri|green cordial)
      - the (lip-puckering|face-scrunching|eye-watering|super sour|wince-inducing) (fruit|one|citrus)
      - the (fruit|one) that (packs|delivers|gives) the (biggest|most|strongest) (sour punch|acid kick|zing|pucker)
      - the (sour|small|little|fresh) lime
    among:
      - (all the|both|the two|the) citrus (fruits|ones)
      - (every|each) citrus( fruit|)
      - the things that are citrus( fruits|)
      - (all the|both) fruits (with zest|that have segments|of the lemon family)
      - (all the|the three|the) (round|spherical|ball-shaped) (things|fruits|objects|items)
      - (everything|anything) (round|spherical|that rolls like a ball)
      - the things that are (round|shaped like a ball|spherical)
      - (all four|the four|all the) (fruits|pieces of fruit)
      - everything (except|but|apart from) the bottle
  orange:
    colour: [0.98, 0.52, 0.06]
    parts:
      - {shape: sphere, size: [0.052], mass: 0.07}
      - {shape: sphere, size: [0.008], at: [0, 0, 0.024], colour: &leaf [0.2, 0.5, 0.15], solid: false}
    described:
      - the (fruit|thing|one) (named after|that shares its name with|whose name is also) (a|its) colour
      - the (sweet|sweeter|big|bigger|large) citrus( fruit|)
      - the fruit (that |)(you squeeze|is squeezed|is juiced) for (breakfast juice|OJ|a mimosa)
      - the fruit (that |)(marmalade|Fanta) is made (from|of)
      - the (orange|orange-coloured) (fruit|one|thing|ball)
      - the fruit (the colour of|that looks like) (a carrot|a basketball|a pumpkin|a sunset)
      - the fruit that (splits|comes apart) into (sweet |)segments
      - the big brother of a tangerine
      - the fruit (from|that grows in|famous in) (Florida|Seville|Valencia|Jaffa)
      - the fruit (famous|best known) for (its |)vitamin C
      - the (juicy|round|ripe|navel) orange
      - the fruit (most like|related to) a (mandarin|clementine|satsuma)
    among:
      - (all the|both|the two|the) citrus (fruits|ones)
      - (every|each) citrus( fruit|)
      - the things that are citrus( fruits|)
      - (all the|both) fruits (with zest|that have segments|of the lemon family)
      - (all the|the three|the) (round|spherical|ball-shaped) (things|fruits|objects|items)
      - (everything|anything) (round|spherical|that rolls like a ball)
      - the things that are (round|shaped like a ball|spherical)
      - (all four|the four|all the) (fruits|pieces of fruit)
      - everything (except|but|apart from) the bottle
  apple:
    colour: [0.8, 0.1, 0.12]
    called: [red apple]
    parts:
      - {shape: sphere, size: [0.05], mass: 0.06}
      - {shape: cylinder, size: [0.004, 0.016], at: [0, 0, 0.03], colour: *stalk, solid: false}
      - {shape: box, size: [0.018, 0.009, 0.001], at: [0.01, 0, 0.031], turn: [0, -0.4, 0], colour: *leaf, solid: false}
    described:
      - the (fruit|thing|one) that keeps the doctor away
      - the (red|shiny red|round red) fruit
      - the (fruit|thing) that (fell on|inspired|hit) Newton
      - the fruit (that |)(Snow White|Eve|Adam) (bit|ate|was tempted by)
      - the (crunchiest|crispest|crunchy|crisp|hardest) fruit
      - the fruit (that |)(cider|strudel|tarte tatin) is made (from|of|with)
      - the (fruit|thing) (that |)(a pupil gives|you give|you bring) (to |)(the|a) teacher
      - the fruit that William Tell shot
      - the fruit (with|that has) a (core|core and pips|stalk and a leaf)
      - the fruit (that |)you (eat with its skin on|need not peel|bob for)
      - the fruit (on|in the logo of) (an iPhone|a MacBook)
      - the (shiny|ripe|juicy|crisp) apple
      - the (fruit|treat) (that |)(a horse|a pony) (would like|loves)
    among:
      - (all the|the three|the) (round|spherical|ball-shaped) (things|fruits|objects|items)
      - (everything|anything) (round|spherical|that rolls like a ball)
      - the things that are (round|shaped like a ball|spherical)
      - (all four|the four|all the) (fruits|pieces of fruit)
      - everything (except|but|apart from) the bottle
  bottle:
    colour: [0.35, 0.68, 0.92]
    called: [water bottle, blue bottle]
    grip: across
    parts:
      - {shape: capsule, size: [0.036, 0.092], turn: [0, 1.5708, 0], mass: 0.05}
      - {shape: cylinder, size: [0.036, 0.02], at: [-0.037, 0, 0], turn: [0, 1.5708, 0], solid: false}
      - {shape: cylinder, size: [0.038, 0.032], at: [-0.006, 0, 0], turn: [0, 1.5708, 0], colour: [0.97, 0.97, 0.97], solid: false}
      - {shape: capsule, size: [0.015, 0.034], at: [0.05, 0, 0], turn: [0, 1.5708, 0], mass: 0.002}
      - {shape: cylinder, size: [0.018, 0.011], at: [0.063, 0, 0], turn: [0, 1.5708, 0], colour: [0.08, 0.2, 0.65], solid: false}
    described:
      - the thing (with|that has) a (cap|screw cap|lid|label|neck)
      - the thing (that |)(I|you) (drink|carry|keep|store) water (from|in)
      - the (plastic|recyclable|see-through) (thing|item|object|bottle)
      - the (only |)(thing|item|one) that (is not|isn't) (a |)fruit
      - (what|whatever) (a hiker|a runner|a cyclist) (drinks from|refills|carries water in)
      - the thing that (keeps you hydrated|quenches your thirst|holds water|holds a cold drink)
      - the (flask|water container|drink bottle)
      - what I take to the gym to stay hydrated
      - "(I am thirsty|I need some water): (what I need|the thing that holds water)"
      - the thing (that |)you (unscrew|uncap|twist open)( to drink|)
      - the thing (that |)(soda|mineral water|lemonade) (comes|is sold) in
      - the thing (that |)a castaway (puts|sends) a message in
  plate:
    colour: [0.42, 0.62, 0.85]
    parts:
      - {shape: cylinder, size: [0.156, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.93, 0.95, 0.98]}
      - {shape: ring, size: [0.15, 0.01], at: [0, 0, 0.009], flare: 0.016, sides: 20, thickness: 0.003, mass: 0.06}
    takes: {banana: [0, 0.034], apple: [-0.03, -0.035], orange: [0.03, -0.035], lime: [0, 0], bottle: [0, 0]}
    described:
      - the plate on the right
      - the (right|right-hand) plate
      - the (dish|thing) (shaped like|that looks like) a (disc|frisbee)
  bowl:
    colour: [0.72, 0.46, 0.24]
    called: [left bowl, bowl on the left]
    parts:
      - {shape: cylinder, size: [0.138, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.62, 0.38, 0.19]}
      - {shape: ring, size: [0.134, 0.042], at: [0, 0, 0.025], flare: 0.019, sides: 16, mass: 0.08}
    takes: {banana: [0, 0.018], apple: [-0.028, -0.016], orange: [0.028, -0.016], lime: [0, 0.03], bottle: [0, 0]}
    described:
      - the fruit bowl
      - the (left-hand|leftmost) bowl
      - the (dish|thing) (shaped like|that looks like) half a (ball|coconut)

layout:
  # Either arm reaches the bowl, but only the right one the plate.
  - {things: [bowl], x: [-0.06, -0.02], y: [-0.15, 0.11]}
  - {things: [plate], x: [0.215, 0.245], y: [-0.17, 0.13]}
  # Only the left arm reaches these, so they come to the plate by a handover.
  - {things: [banana, apple], x: [-0.26, -0.2], y: [-0.19, 0.16]}
  - {things: [bottle, lime, orange], x: [0.08, 0.26], mirrored: true, y: [-0.19, 0.2]}

unseen_pairings: [[apple, bowl], [lime, plate]]

tasks:
  bottle_in_bowl: {suite: short, steps: [[bottle, bowl]]}
  lime_in_bowl: {suite: short, steps: [[lime, bowl]]}
  lime_and_orange_in_bowl: {suite: long, steps: [[lime, bowl], [orange, bowl]]}
  bottle_in_bowl_orange_on_plate: {suite: long, steps: [[bottle, bowl], [orange, plate]]}
  hand_over_apple: {suite: handover, steps: [[apple, plate]]}
  hand_over_banana: {suite: handover, steps: [[banana, plate]]}
  most_sour:
    suite: reasoning
    steps: [[lime, bowl]]
    say:
      trained:
        - "[the (most sour|sourest) (fruit|thing|one) @ the bowl]"
        - "[the fruit that (is|tastes) (the most sour|sourest) @ the bowl]"
        - "[the most acidic fruit @ the bowl]"
      validation: ["[the fruit with the sharpest taste @ the bowl]"]
      unseen:
        - "[whichever fruit would make your mouth pucker most @ the bowl]"
        - "[the tartest of the fruits @ the bowl]"
        - "Drop the sourest fruit into the bowl."
        - "Which fruit tastes the most sour? Put that one in the bowl."
        - "The bowl should get the tartest of these fruits."
        - "Could you move the most acidic fruit over to the bowl?"
        - "Find the fruit that would make you pucker the most and place it in the bowl."
        - "I need the really sour green citrus in the bowl."
        - "Of all the fruit here, take the one with the sharpest taste and set it in the bowl."
        - "Pick up the fruit that's too sour to eat on its own and leave it in the bowl."
        - "In the bowl, please put whichever fruit is more sour than the rest."
        - "Grab the least sweet, most tangy fruit and stick it in the bowl."
