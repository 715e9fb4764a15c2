# The unseen split of wordings.yaml, in the same notation. Model-written. Nothing is trained or
# tuned on it: whoever works on a model should leave it unread.

phrasings:
  - "{what} is bound for {where}"
  - I'd be grateful if {what} made it into {where}
  - whisk {what} into {where}
  - "{where} has room for {what}, so in it goes"
  - nestle {what} inside {where}
  - arrange for {what} to lie in {where}
  - "{where} is the one to carry {what} to"
  - hoist {what} and let it fall into {where}
  - I should find {what} in {where} when I get back
  - "from: {what}. into: {where}"
  - shuttle {what} to the inside of {where}
  - the plan is that {where} houses {what}
phrasings_on:
  - "{what} is bound for the top of {where}"
  - I'd be grateful if {what} made it onto {where}
  - whisk {what} onto {where}
  - "{where} has room for {what}, so on it goes"
  - perch {what} atop {where}
  - arrange for {what} to lie on {where}
  - I should find {what} on {where} when I get back
  - the plan is that {where} bears {what}

things:
  red: [a rash, a bullseye, a holly berry, a phone box in England, Spider-Man's mask, a nosebleed,
    rhubarb, a ladybird, sriracha, a poinsettia, Lightning McQueen, the Chinese banner]
  green: [an alligator, a sprout, wasabi, a golf course, Yoda, a gherkin, watercress, guacamole,
    an iguana, a fir, a praying mantis, a snooker cloth]
  blue: [a forget me not, a delphinium, Doraemon, the Tardis, a lido, Levi's, an unclouded noon,
    Grover, the Aegean, a morpho butterfly, Eeyore's mood, the Danube in the waltz]
  yellow: [custard, a primrose, SpongeBob, a legal pad]
  orange: [a satsuma, Garfield, a clownfish]
  purple: [a damson, Barney the dinosaur]
  white: [sugar, a dove, an igloo]
  black: [liquorice, obsidian, pitch]
  brown: [a walnut, gravy, cardboard]
shades:
  red: [cerise, russet, ruddy]
  green: [chartreuse, malachite, greeny]
  blue: [bluey, periwinkle, Prussian-blue]

# A rule with no `plan` is the one of that name in wordings.yaml. The others are new.
rules:
  match:
    say:
      - house the {cubes} so that no cup holds one of a different colour
      - a {cube}'s colour tells you its cup; do all three
      - marry up {cubes} and cups, colour for colour
      - "[each {cube} @ the cup it would be camouflaged in]"
  all:
    say:
      - herd the {cubes} into {cup_x} until none remains outside
      - "{cup_x} is to take in the complete trio of {cubes}"
      - "[every last {cube} @ {cup_x}]"
      - "[the {cubes}, without exception, @ {cup_x}]"
  all_but_one:
    say:
      - "[every {cube} save the {a} one @ {cup_x}]"
      - spare {cube_a}, but [the pair that is left @ {cup_x}]
      - "[the {cubes}, minus the {a} one, @ {cup_x}]"
      - "{cube_a} sits this one out; [its two companions @ {cup_x}]"
  own_cup:
    say:
      - "[{cube_a} @ the cup that is its twin in colour]"
      - "[{cube_a} @ the cup it would blend into]"
  two_own_cups:
    say: ["[{cube_a} and {cube_b} @ the cups that they resemble, one each]"]
  swap:
    say: ["the {a} {cube} borrows the {b} one's cup, and the {b} {cube} the {a} one's"]
  borrowed_colour:
    say: ["[{cube_a} @ the cup painted to go with the {b} {cube}]"]
  one_and_the_rest:
    say: ["[{cube_a} @ {cup_x}], which leaves two {cubes}, and those are for {cup_y}"]
  one_and_the_rest_match:
    say: ["[{cube_a} @ {cup_x}]; the two that remain simply follow their own colours"]
  all_but_one_in_its_cup:
    plan: bc>a
    say:
      - "[the {cubes} that differ in colour from {cup_a} @ that cup]"
      - "{cup_a} takes every {cube} but its own"
  all_round:
    plan: a>b b>c c>a
    say: ["pass them round: {a} {cube} to the {b} cup, {b} to the {c} one, and the last {cube} to the cup still empty"]

other_colours: [lilac, ivory, copper, chequered, cream]
other_objects: [thimble, walnut, blue button, red dice, green straw, paperclip, carrot, whistle]
other_places: [colander, green tin, wallet, saucer, blue sock, red kettle, aquarium]
refusals:
  - (catapult|kick|flick) {cube_a} (into orbit|at the window|down the hall)
  - (engrave|varnish|x-ray) {cube_a}
  - whatever happens, {cube_a} stays out of {cup_x}
  - (fish|tip|shake) {cube_a} back out of {cup_x}
  - (perch|rest) {cube_a} on the handle of {cup_x}
  - I wonder who thought {cube_a} would suit {cup_x}
  - how many times over would {cube_a} fit in {cup_x}
  - (bake a cake|knit a scarf|tune the piano|take out the recycling)
  - (who wrote Hamlet|how far away is the sun|what does a llama weigh)
  - (sleepy ladders drink arithmetic|the fog has misplaced its elbows)
  - (salute|take a bow|do some stretches|play rock paper scissors)
  - line the {cubes} up along the edge of the table
