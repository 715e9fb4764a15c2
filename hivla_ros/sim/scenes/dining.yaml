# A plate, a bowl and a container, with a mug, a banana and a pen to put away. Sentences are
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
      - {shape: cylinder, size: [0.009, 0.016], at: [0.068, -0.024, 0], turn: [0, 1.5708, -0.7], colour: [0.36, 0.25, 0.1], solid: false}
      - {shape: sphere, size: [0.009], at: [-0.063, -0.02, 0], colour: [0.36, 0.25, 0.1], solid: false}
  pen:
    colour: [0.1, 0.22, 0.7]
    called: [blue pen, ballpoint pen]
    grip: across
    parts:
      - {shape: capsule, size: [0.015, 0.115], turn: [0, 1.5708, 0], mass: 0.015}
      - {shape: cylinder, size: [0.017, 0.034], at: [-0.04, 0, 0], turn: [0, 1.5708, 0], colour: [0.08, 0.08, 0.1], solid: false}
      - {shape: box, size: [0.034, 0.004, 0.003], at: [-0.034, 0, 0.0095], colour: [0.85, 0.86, 0.9], solid: false}
      - {shape: capsule, size: [0.006, 0.02], at: [0.058, 0, 0], turn: [0, 1.5708, 0], colour: [0.85, 0.86, 0.9], solid: false}
  mug:
    colour: [0.85, 0.12, 0.12]
    called: [red mug, cup]
    grip: across
    upright: true
    parts:
      - {shape: cylinder, size: [0.046, 0.006], at: [0, 0, 0.003], mass: 0.05, colour: [0.98, 0.97, 0.93]}
      - {shape: ring, size: [0.046, 0.056], at: [0, 0, 0.03], thickness: 0.003, mass: 0.03}
      - {shape: box, size: [0.018, 0.008, 0.005], at: [0.034, 0, 0.047], mass: 0.001}
      - {shape: box, size: [0.018, 0.008, 0.005], at: [0.034, 0, 0.017], mass: 0.001}
      - {shape: box, size: [0.005, 0.008, 0.035], at: [0.043, 0, 0.032], mass: 0.001}
  plate:
    colour: [0.42, 0.62, 0.85]
    parts:
      - {shape: cylinder, size: [0.156, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.93, 0.95, 0.98]}
      - {shape: ring, size: [0.15, 0.01], at: [0, 0, 0.009], flare: 0.016, sides: 20, thickness: 0.003, mass: 0.06}
    takes: {banana: [0, 0.034], pen: [0, 0], mug: [0, -0.04]}
  bowl:
    colour: [0.72, 0.46, 0.24]
    called: [wooden bowl]
    parts:
      - {shape: cylinder, size: [0.138, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.62, 0.38, 0.19]}
      - {shape: ring, size: [0.134, 0.042], at: [0, 0, 0.025], flare: 0.019, sides: 16, mass: 0.08}
    takes: {banana: [0, 0.018], pen: [0, -0.02], mug: [0, 0]}
  container:
    colour: [1, 1, 1]
    called: [white container, white box]
    parts:
      - {shape: box, size: [0.168, 0.078, 0.006], at: [0, 0, 0.003], mass: 0.25, colour: [0.86, 0.87, 0.88]}
      - {shape: frame, size: [0.16, 0.07, 0.036], at: [0, 0, 0.022], mass: 0.06}
    takes: {banana: [0, 0.004], pen: [0, 0]}

layout:
  # Either arm reaches each of these.
  - {things: [plate, bowl, container], x: [-0.035, 0.035], y: [-0.2, 0.185], yaw: [-0.25, 0.25], apart: 0.175}
  - {things: [banana, pen, mug], x: [0.19, 0.255], mirrored: true, y: [-0.19, 0.16]}

unseen_pairings: [[pen, plate], [banana, container], [mug, bowl]]

tasks:
  banana_in_bowl: {suite: short, steps: [[banana, bowl]]}
  mug_on_plate: {suite: short, steps: [[mug, plate]]}
  pen_in_container: {suite: short, steps: [[pen, container]]}
  banana_and_pen_in_bowl: {suite: long, steps: [[banana, bowl], [pen, bowl]]}
  banana_and_mug_on_plate: {suite: long, steps: [[banana, plate], [mug, plate]]}
  banana_in_bowl_mug_on_plate: {suite: long, steps: [[banana, bowl], [mug, plate]]}
  monkey_food:
    suite: reasoning
    steps: [[banana, bowl]]
    say:
      trained:
        - "[(the thing|the food|the item|something) (that |)a monkey (would eat|likes|can eat) @ the bowl]"
        - "[the monkey's (food|snack|favourite) @ the bowl]"
        - "[what monkeys (eat|love) @ the bowl]"
      validation: ["[the one that an ape would pick for lunch @ the bowl]"]
      unseen:
        - "[whatever a hungry chimpanzee would peel @ the bowl]"
        - "[the treat for a gorilla at the zoo @ the bowl]"
  thing_for_coffee:
    suite: reasoning
    steps: [[mug, plate]]
    say:
      trained:
        - "[the (thing|item|object) (for|used for|you use for) coffee ^ the plate]"
        - "[what (I|you) drink (coffee|tea) (from|out of) ^ the plate]"
        - "[the thing that holds (coffee|a hot drink) ^ the plate]"
      validation: ["[the one I pour my morning brew into ^ the plate]"]
      unseen:
        - "[whatever a latte would be served in ^ the plate]"
        - "[the vessel a barista would reach for ^ the plate]"
  everything_long:
    suite: reasoning
    steps: [[banana, bowl], [pen, bowl]]
    say:
      trained:
        - "[(everything|anything) (that is |)long @ the bowl]"
        - "[(all the|both|the) long (things|objects|items) @ the bowl]"
        - "[the (things|objects) that are long and thin @ the bowl]"
      validation: ["[each object that is much longer than it is wide @ the bowl]"]
      unseen:
        - "[whatever is elongated @ the bowl]"
        - "[the slender, stick-like ones @ the bowl]"
