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
  lime:
    colour: [0.36, 0.72, 0.14]
    called: [green lime]
    parts:
      - {shape: sphere, size: [0.038], mass: 0.03}
      - {shape: capsule, size: [0.028, 0.046], turn: [0, 1.5708, 0], solid: false}
      - {shape: capsule, size: [0.01, 0.052], turn: [0, 1.5708, 0], solid: false}
  orange:
    colour: [0.98, 0.52, 0.06]
    parts:
      - {shape: sphere, size: [0.052], mass: 0.07}
      - {shape: sphere, size: [0.008], at: [0, 0, 0.024], colour: &leaf [0.2, 0.5, 0.15], solid: false}
  apple:
    colour: [0.8, 0.1, 0.12]
    called: [red apple]
    parts:
      - {shape: sphere, size: [0.05], mass: 0.06}
      - {shape: cylinder, size: [0.004, 0.016], at: [0, 0, 0.03], colour: *stalk, solid: false}
      - {shape: box, size: [0.018, 0.009, 0.001], at: [0.01, 0, 0.031], turn: [0, -0.4, 0], colour: *leaf, solid: false}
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
  plate:
    colour: [0.42, 0.62, 0.85]
    parts:
      - {shape: cylinder, size: [0.156, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.93, 0.95, 0.98]}
      - {shape: ring, size: [0.15, 0.01], at: [0, 0, 0.009], flare: 0.016, sides: 20, thickness: 0.003, mass: 0.06}
    takes: {banana: [0, 0.034], apple: [-0.03, -0.035], orange: [0.03, -0.035], lime: [0, 0], bottle: [0, 0]}
  bowl:
    colour: [0.72, 0.46, 0.24]
    called: [left bowl, bowl on the left]
    parts:
      - {shape: cylinder, size: [0.138, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.62, 0.38, 0.19]}
      - {shape: ring, size: [0.134, 0.042], at: [0, 0, 0.025], flare: 0.019, sides: 16, mass: 0.08}
    takes: {banana: [0, 0.018], apple: [-0.028, -0.016], orange: [0.028, -0.016], lime: [0, 0.03], bottle: [0, 0]}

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
