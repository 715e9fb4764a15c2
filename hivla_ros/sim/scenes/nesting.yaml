# The cups scene with cups of three sizes, so that the red one fits in the others.
version: 1
things:
  red cube:
    colour: &red [0.88, 0.14, 0.13]
    called: [red block]
    parts: &cube [{shape: box, size: [0.025, 0.025, 0.025], mass: 0.015}]
  green cube: {colour: &green [0.13, 0.68, 0.27], called: [green block], parts: *cube}
  blue cube: {colour: &blue [0.14, 0.34, 0.92], called: [blue block], parts: *cube}
  red cup:
    colour: *red
    called: [small red cup]
    upright: true
    parts:
      - {shape: cylinder, size: [0.053, 0.006], at: [0, 0, 0.003], mass: 0.04, colour: &glaze [0.98, 0.97, 0.93]}
      - {shape: ring, size: [0.053, 0.054], at: [0, 0, 0.029], thickness: 0.002, mass: 0.02}
    takes: {red cube: [0, 0], green cube: [0, 0], blue cube: [0, 0]}
    described:
      - the (smallest|tiniest|littlest|narrowest|slimmest) (cup|of the cups|of the three cups)
      - the (small|little|tiny|narrow|mini) cup
      - the cup (with|that has) the (smallest|least|lowest) (diameter|volume|capacity|room|opening)
      - the cup that (is smaller than|fits inside|is narrower than) (the others|both others|the rest)
      - the (least roomy|least wide|most compact|baby) cup
  green cup:
    colour: *green
    parts:
      - {shape: cylinder, size: [0.112, 0.006], at: [0, 0, 0.003], mass: 0.2, colour: *glaze}
      - {shape: ring, size: [0.112, 0.043], at: [0, 0, 0.0235], mass: 0.06}
    takes: &room
      red cup: [0, 0]
      red cube: [0, 0.022]
      green cube: [-0.019, -0.011]
      blue cube: [0.019, -0.011]
    described:
      - the (biggest|largest|widest|broadest|roomiest) (cup|one|of the cups|of them)
      - the (big|large|huge|wide|giant) (cup|one)
      - the (cup|one) (with|that has) the (biggest|most|greatest) (diameter|volume|capacity|room|opening)
      - the (cup|one) that is (bigger|larger|wider) than (the others|both others|the rest)
      - the most (spacious|capacious) (cup|one)
  blue cup:
    colour: *blue
    parts:
      - {shape: cylinder, size: [0.098, 0.006], at: [0, 0, 0.003], mass: 0.2, colour: *glaze}
      - {shape: ring, size: [0.098, 0.043], at: [0, 0, 0.0235], mass: 0.06}
    takes: *room

layout:
  - {things: [green cup, blue cup, red cup], x: [-0.045, 0.045], y: [-0.2, 0.16]}
  - {things: [red cube, green cube, blue cube], x: [0.175, 0.245], mirrored: true, y: [-0.19, 0.16]}

unseen_pairings: [[red cup, blue cup]]

tasks:
  cup_in_cup: {suite: short, steps: [[red cup, green cup]]}
  cup_in_cup_then_cube: {suite: long, steps: [[red cup, green cup], [red cube, red cup]]}
  smallest_in_largest:
    suite: reasoning
    steps: [[red cup, green cup]]
    say:
      trained: ["[the (smallest|narrowest) cup @ the (biggest|largest|widest) (cup|one)]"]
      validation: ["[the cup that holds the least @ the cup that holds the most]"]
      unseen:
        - "[the daintiest of the cups @ the roomiest]"
        - "Nest the smallest cup inside the biggest one."
        - "Take the tiniest cup and drop it into the largest cup."
        - "The biggest cup should have the littlest cup inside it."
        - "Could you place the small cup in the big cup?"
        - "Of the three cups, move the smallest into the largest."
        - "Find the largest cup, then lower the smallest cup into it."
        - "I want the cup that's smallest in size to sit in the one that's biggest."
        - "Use the largest of the cups to store the tiniest of them."
        - "Into the biggest cup goes the smallest cup, please."
        - "Pick up the little cup and tuck it inside the cup that is bigger than the other two."
