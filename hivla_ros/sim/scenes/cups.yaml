# A cube and a cup in each of three colours. Metres, radians and kilograms.
# Its short, long, reasoning and impossible suites are drawn from ../wordings.yaml.
version: 1
things:
  red cube:
    colour: &red [0.88, 0.14, 0.13]
    parts: &cube [{shape: box, size: [0.03, 0.03, 0.03], mass: 0.02}]
  red cup:
    colour: *red
    parts: &cup
      - {shape: cylinder, size: [0.104, 0.006], at: [0, 0, 0.003], mass: 0.2, colour: [0.98, 0.97, 0.93]}
      # The wall starts just above the table, so that only the base makes contacts with it.
      - {shape: ring, size: [0.104, 0.053], at: [0, 0, 0.0285], mass: 0.06}
      - {shape: box, size: [0.008, 0.018, 0.004], at: [0, -0.063, 0.044], mass: 0.001}
      - {shape: box, size: [0.008, 0.018, 0.004], at: [0, -0.063, 0.016], mass: 0.001}
      - {shape: box, size: [0.008, 0.004, 0.032], at: [0, -0.072, 0.03], mass: 0.001}
    takes: &side_by_side
      red cube: [0, 0.024]
      green cube: [-0.02078461, -0.012]
      blue cube: [0.02078461, -0.012]
  green cube: {colour: &green [0.13, 0.68, 0.27], parts: *cube}
  green cup: {colour: *green, parts: *cup, takes: *side_by_side}
  blue cube: {colour: &blue [0.14, 0.34, 0.92], parts: *cube}
  blue cup: {colour: *blue, parts: *cup, takes: *side_by_side}

layout:
  # Either arm reaches each cup. Handles point left or right, clear of the next cup.
  - things: [red cup, green cup, blue cup]
    x: [-0.055, 0.055]
    y: [-0.2, 0.18]
    apart: 0.135
    yaw: [1.2, 1.9]
    either_way: true
  # Only the nearer arm reaches a cube.
  - things: [red cube, green cube, blue cube]
    x: [0.175, 0.245]
    mirrored: true
    y: [-0.19, 0.16]
    apart: 0.09
    yaw: [0, 1.5707963268]

tasks:
  all_cubes_in_green_cup:
    suite: study
    steps: [[red cube, green cup], [green cube, green cup], [blue cube, green cup]]
    say:
      trained:
        - "[(all|all the|all of the|all three|the three) cubes @ the green cup]"
        - (collect|gather) (all |)the (cubes|blocks) in the green cup
      validation: ["[the entire lot of cubes @ the green cup]"]
      unseen:
        - "[all the cubes @ the green cup]"
        - "the green cup is to take in the cubes, the complete trio"
        - "herd the cubes into the green cup until none remains outside"
        - "Gather up the cubes and drop them all into the green cup."
        - "The green cup should end up holding every cube."
        - "Could you move the three blocks over to the green cup?"
        - "Put the red, green and blue cubes together in the green cup."
        - "Use the green cup to store all of the cubes."
        - "I want every block off the table and inside the cup that's green."
        - "Whatever its colour, each cube belongs in the green cup."
        - "Load the green cup with the whole set of cubes, please."
        - "Pick up the cubes one by one and place them in the green cup."
        - "Tidy the blocks away into the green cup, all three of them."
  each_cube_in_its_cup:
    suite: study
    steps: [[red cube, red cup], [green cube, green cup], [blue cube, blue cup]]
    say:
      trained:
        - put (each|every) cube (in|into) the cup of (its|its own|the same) colour
        - "[(each|every) cube @ its matching cup]"
        - sort the cubes by colour
      validation: [no cube should be left outside the cup that looks like it]
      unseen:
        - "[each cube @ its matching cup]"
        - "house the cubes so that cube and cup never differ in colour"
        - "three cubes, three cups, and the colours tell you which goes where"
        - "Sort the cubes into the cups by colour."
        - "Match every block to the same-coloured cup and drop it in."
        - "Each cup should get the cube that shares its colour."
        - "Can you put the cubes away in their matching cups?"
        - "For every cube, find the cup with the same color and place it inside."
        - "Fill the cups with the blocks so that the colours match."
        - "I'd like all three cubes in cups, each in the one coloured like it."
        - "Going by color, move each block into the corresponding cup."
        - "Pair up cubes and cups by colour, with the cube inside the cup."
        - "Please drop each of the cubes into whichever cup is the same colour as it is."
