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
    described:
      - the thing (a monkey|a chimp|a gorilla|an orangutan|a baboon) (would eat|would grab first|goes for|would choose)
      - the (snack|treat|food|meal) (for|fit for|meant for) (a chimpanzee|a monkey|a primate|a gorilla)
      - the (primate's|chimp's|gorilla's|ape's|baboon's) (favourite food|treat|dinner|snack of choice|breakfast)
      - the thing (that |)you (would feed|could give|might offer|would toss) to (a monkey|a chimp|an ape|a macaque)
      - (what|whatever) (a zookeeper|the zoo|a keeper) (feeds|hands|gives) (the monkeys|the apes|the primates|the chimps)
      - the (fruit|food|thing) (that |)(monkeys|apes|chimps|primates) (are famous for eating|adore|are fond of|go wild for|crave)
      - (monkey|ape|chimp|primate|gorilla) (food|fodder|feed|chow)
      - the thing a capuchin would steal from a picnic
      - the thing (King Kong|Donkey Kong|Curious George|a Minion) (would want|loves|snacks on|collects)
      - (whatever|what) would (tempt|please|satisfy|lure|delight) a (hungry |)(monkey|gorilla|orangutan|simian)
      - the (only |)(edible thing|edible item|food|food item|snack|thing you can eat) (here|on the table)
      - the only (fruit|food|thing that is edible|thing that grew on a plant|piece of fruit)
      - the thing (that |)(you|people|monkeys) (peel|unzip|have to peel) (and eat|before eating|from the stem down)
      - the (yellow|bright yellow|golden) (thing|one|item|object|fruit|food|snack)
      - the thing (whose (peel|skin)|with the peel that) (cartoon characters slip on|clowns slip on|makes people slip)
      - the jungle animal's lunch
      - the (fruit|food|thing) (rich in|full of|known for its|high in) potassium
      - the thing (that |)(a tree-swinging|a long-tailed|a furry jungle|a tree-climbing) (animal|creature) (eats|would munch on|would enjoy)
      - the thing (our|man's) (closest relatives|hairy cousins|primate cousins) (like to eat|snack on|feast on)
      - "a (monkey|chimp|gorilla) (is hungry|is coming to visit|needs feeding): (its snack|something it can eat|its food|what it likes)"
      - "(feed the monkey|time to feed the ape|the chimp wants a treat): (its favourite|the right thing|its meal)"
      - "(imagine|suppose|pretend) you are a (monkey|gorilla|chimp): (what you would eat|the thing you would want|your dinner)"
      - the (ripe|curved|bent|tasty|fresh) banana
      - the one a gibbon would happily devour
      - the (stereotypical|classic|typical|proverbial) (monkey|simian|ape) (snack|diet|food|treat)
      - the thing that (a monkey|an ape|a lemur|a marmoset) (could digest|would find tasty|would consider food|would nibble|would peel)
      - the thing (on the menu|served|handed out) (at|in) the (monkey house|ape enclosure|primate house)
      - the (fruit|food|thing) (that |)(cartoons|picture books|films) (always show|draw|pair) with (monkeys|apes)
      - the thing that (ripens|goes brown|gets brown spots|turns from green to yellow)
      - (something|anything) (for a monkey to eat|a monkey could eat|that is edible for a chimp|to keep a baboon happy)
      - the thing (most likely to be|best suited to being|that could be) eaten by (a monkey|a primate|an ape)
      - the produce that appeals to a simian
      - the (tropical|soft|sweet) (yellow |)(snack|treat) (in a peel|with a peel|in its own wrapper)
      - the thing (that |)(animals|creatures) (that swing from trees|in the treetops|of the rainforest) (eat|live on|reach for)
      - (lunch|dinner|breakfast|a snack|a treat|a reward) for (an orangutan|a macaque|a mandrill|a bonobo|a howler monkey)
      - the thing (I|you) (would|could) (bribe|reward|distract|train) a (monkey|chimp) with
    among: &long
      - (all the|both|the two|the) (elongated|lengthy|oblong|long|longish) (things|objects|items|ones)
      - (every|each|any) (elongated|long|lengthy|slender|oblong) (thing|object|item|one)
      - the things that are (long|elongated|long and narrow|long and slim|slender|long and skinny)
      - (all the|both|the) (slender|slim|skinny|thin|narrow) (things|objects|items|ones)
      - the things that are (shaped like|roughly the shape of|similar in shape to) (a stick|a rod|a sausage|a baton|a wand)
      - (all the|both|the) (stick-like|rod-shaped|stick-shaped|rod-like|sausage-shaped|bar-shaped) (things|objects|items)
      - the things (with|having) (a long|an elongated|a stretched-out|a long, thin|a slender) (shape|body|form|profile|outline)
      - whatever is drawn out in one direction
      - the things that are (longer than they are (broad|thick|tall)|far longer than thick|several times as long as broad)
      - the (two longest|longest two|two lengthiest|two most elongated) (things|objects|items)
      - the things that are (long|elongated|lengthy) (rather than|and not|instead of) (round|squat|stubby|compact|short)
      - the things whose length (exceeds|dwarfs|is greater than|is many times) (the|their) (width|breadth|thickness|girth)
      - (anything|everything|whatever|all) (you would call|that counts as|that could be described as|that looks) (long|elongated|lengthy)
      - the (pair|couple) of (long|elongated|thin|slim|lanky) (things|objects|items)
      - the things that are not (short|stubby|squat|short and round|compact)
      - each of the lanky items
      - "(some|two) of these (things |)are (long|elongated|long and thin): (them|those|both|all of those)"
      - "(look for|find|check for|pick out) (long|elongated|slender) (shapes|things|objects): (them all|each one|every one of them|all that you find)"
      - (anything|everything) (elongated|lengthy|oblong|slender|long and narrow|stretched out|long-shaped)( on the table| you see| here|)
      - the things (with|that have) (more length than width|a lot of length|a high aspect ratio|length but little width)
      - the (long|longer|elongated|lengthy|thin) (stuff|ones|pieces|shapes|articles)
      - the things that are (long|straight and long|thin) like (a stick|a pencil|a ruler|a finger|a cigar)
      - the things that (stretch|extend|run) (lengthwise|a long way|mostly along one axis)
      - all items of considerable length
      - (only|just) the (long|elongated|slender) (things|objects|items|ones)
      - (whichever|whatever) (things|objects|items) (are|look|seem) (long|elongated|long and thin|stretched)
      - (every|each) (item|object|thing) (that is|which is|that's) (long in shape|longer than wide|on the long side|more long than round)
      - the things that are (tall and thin|long from end to end|long from tip to tip|much more long than fat)
  pen:
    colour: [0.1, 0.22, 0.7]
    called: [blue pen, ballpoint pen]
    grip: across
    parts:
      - {shape: capsule, size: [0.015, 0.115], turn: [0, 1.5708, 0], mass: 0.015}
      - {shape: cylinder, size: [0.017, 0.034], at: [-0.04, 0, 0], turn: [0, 1.5708, 0], colour: [0.08, 0.08, 0.1], solid: false}
      - {shape: box, size: [0.034, 0.004, 0.003], at: [-0.034, 0, 0.0095], colour: [0.85, 0.86, 0.9], solid: false}
      - {shape: capsule, size: [0.006, 0.02], at: [0.058, 0, 0], turn: [0, 1.5708, 0], colour: [0.85, 0.86, 0.9], solid: false}
    described:
      - the thing (that |)(I|you|people) (write|scribble|take notes|doodle) with
      - the (writing|drawing|note-taking) (tool|instrument|implement|utensil)
      - the thing (full of|filled with|that has|that runs out of) ink
      - the (biro|ballpoint|ink pen|piece of stationery)
      - (what|whatever) (I|you) (need|use|would use) to sign (a cheque|a contract|my name|a letter)
      - the thing (that |)(a student|an author|a journalist|a poet|a clerk) (needs|works with|carries)
      - the thing that is mightier than the sword
      - the one for jotting down a phone number
      - the thing (with|that has) a (nib|pocket clip|writing tip)
      - the (thinnest|skinniest|narrowest) (thing|item|object)
      - the thing (that |)you (fill in a form|do the crossword|sit an exam|give autographs) with
      - the (office supply|stationery|school item)
      - "(I have to sign this|I need to write a note|I want to draw): (what I need|something to write with|the right tool)"
      - the thing that (goes with|leaves marks on|belongs with) (paper|a notebook|a diary)
      - the long thing that (is not food|you can't eat|writes)
      - what a teacher marks homework with
      - the thing (that |)you (keep in|clip to) (a pencil case|a shirt pocket|a clipboard)
      - the thing for (writing|signing|sketching|making a shopping list)
    among: *long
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
    described:
      - the (coffee|tea|red|ceramic|drinking) (cup|mug)
      - the (teacup|beaker|drinking vessel|red cup)
      - the thing (that |)(I|you|people) (sip|drink|have|take) (espresso|a latte|cappuccino|cocoa|hot chocolate|tea|coffee) (from|out of|in)
      - the (vessel|container|holder|receptacle) (for|meant for|made for|designed for) (coffee|hot drinks|tea|a hot beverage|espresso)
      - the thing (with|that has) a handle
      - (what|whatever) (a barista|a waiter|a cafe) (would fill|serves a latte in|pours espresso into|would hand you)
      - the thing (that |)(I|you) (need|reach for|grab|use) (for|to get) (my|a|the) (caffeine fix|morning coffee|dose of caffeine|coffee break)
      - the one that my americano would be served in
      - the thing (that |)(I|you) (would|could|can) (pour|put|serve) (coffee|tea|a hot drink|java|a mocha) (in|into)
      - (what|whatever) (holds|keeps|carries|contains) (my|your|a) (coffee|tea|latte|hot drink|cappuccino|joe)
      - the thing that (goes|sits|belongs) (under|beneath) the (coffee machine|espresso maker|coffee spout)
      - the thing (that |)you (fill|top up|refill) (from|with) (the kettle|the coffee pot|a teapot|freshly brewed coffee|steaming tea)
      - (the|my|your) (drinkware|piece of drinkware|coffee holder|coffee vessel|caffeine carrier)
      - the thing (that |)you (dunk|steep|dip) a (teabag|biscuit) in
      - the thing (that |)(a coffee drinker|a tea lover|a caffeine addict|a sleepy office worker) (needs|would use|reaches for|can't do without)
      - where a flat white goes
      - "(I want|I fancy|I'm making|it is time for) (some |)(coffee|tea|an espresso): (what I need|the thing to drink it from|something to pour it in|the right item)"
      - "(the kettle has boiled|the coffee is ready|I need caffeine|I have brewed a pot): (something to drink from|what I will pour it into|the thing that holds it)"
      - the thing (suitable|best|right|ideal|most useful|needed) for (drinking|serving|holding|enjoying) (coffee|a hot beverage|a latte|tea)
      - the thing (that |)you (hold|lift|pick up) by (its|the) handle( to drink| and sip from|)
      - the thing (that |)(I|you) (warm|wrap) (my|your) hands (on|around) (in winter|on a cold morning)
      - the thing (that |)you (raise|bring|lift) to your (lips|mouth) (at breakfast|for a hot sip|when it is full of coffee)
      - the thing (from which|out of which) (one|a person|a guest) (drinks|sips) (coffee|something hot|a warm beverage)
      - the item that would hold a steaming drink
      - the (coffee|tea|cocoa|hot-drink|espresso) (thing|item|container|receptacle)
      - (something|anything) (to drink coffee from|to sip tea out of|for my latte|that can hold a hot liquid|to serve cocoa in)
      - the thing (that |)(coffee|tea|espresso|a hot drink|a cuppa) (goes in|is poured into|is drunk from|comes in|is served in)
      - the thing (that |)(I|you) (stir|add) (milk and sugar|sugar|cream) (in|into)
      - the thing (that |)(I|you) (use|drink from) (to wake up|first thing in the morning|at teatime|on a coffee break)
      - the thing that (sits on a coaster|leaves rings on the desk|has coffee stains|hangs on a hook in the kitchen)
      - the (ceramic|china|handled|hollow red) (thing|item|vessel|object)
      - what I would take to the office coffee machine
      - the thing (associated with|related to|that goes with|that has to do with) (coffee|caffeine|tea|hot drinks)
      - the thing (that |)(I|you) would (bring|carry|take) (to|into) (a cafe|Starbucks|the break room) for a refill
      - (what|whatever) (I|you|one) (would|might) (drink|sip|enjoy|gulp) (a brew|a cup of joe|dark roast|decaf|chai) (from|out of|in)
      - the thing (that |)you (drink|sip) (out of|from) (when it is cold|while it steams|with breakfast)
  plate:
    colour: [0.42, 0.62, 0.85]
    parts:
      - {shape: cylinder, size: [0.156, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.93, 0.95, 0.98]}
      - {shape: ring, size: [0.15, 0.01], at: [0, 0, 0.009], flare: 0.016, sides: 20, thickness: 0.003, mass: 0.06}
    takes: {banana: [0, 0.034], pen: [0, 0], mug: [0, -0.04]}
    described:
      - the (flat|shallow|flattest) dish
      - the (dinner|blue|round|flat) plate
      - the (platter|saucer)
      - the (dish|thing) (that |)you (eat|serve) (dinner|a steak|pizza|a sandwich) (off|on|from)
      - the (flat|flattest) (piece of crockery|piece of tableware)
      - the thing that (goes|lies|sits) between the knife and (the |)fork
      - the dish (with|that has) (a low rim|hardly any depth)
      - the crockery that a slice of cake is served on
  bowl:
    colour: [0.72, 0.46, 0.24]
    called: [wooden bowl]
    parts:
      - {shape: cylinder, size: [0.138, 0.006], at: [0, 0, 0.003], mass: 0.3, colour: [0.62, 0.38, 0.19]}
      - {shape: ring, size: [0.134, 0.042], at: [0, 0, 0.025], flare: 0.019, sides: 16, mass: 0.08}
    takes: {banana: [0, 0.018], pen: [0, -0.02], mug: [0, 0]}
    described:
      - the (deep|deepest|deep round) dish
      - the (dish|thing) (that |)you (eat|serve) (soup|cereal|porridge|noodles) (from|in|out of)
      - the (soup|cereal|salad|brown|round) bowl
      - the (wooden|brown) (dish|one|vessel)
      - the (dish|thing) (for|meant for) (soup|cereal|salad)
      - the dish (with|that has) (high|sloping|curved) sides
      - the (basin|soup dish|cereal dish)
      - the crockery that ramen comes in
  container:
    colour: [1, 1, 1]
    called: [white container, white box]
    parts:
      - {shape: box, size: [0.168, 0.078, 0.006], at: [0, 0, 0.003], mass: 0.25, colour: [0.86, 0.87, 0.88]}
      - {shape: frame, size: [0.16, 0.07, 0.036], at: [0, 0, 0.022], mass: 0.06}
    takes: {banana: [0, 0.004], pen: [0, 0]}
    described:
      - the (box|rectangular box|storage box|tub)
      - the (rectangular|oblong|plastic|storage) container
      - the (white|rectangular|box-shaped) (one|holder|tray|bin|receptacle)
      - the (holder|receptacle|thing) (with|that has) (corners|four corners|straight sides|four walls)
      - the (organiser|desk tidy|caddy)
      - the (holder|receptacle) that (is not|isn't) round
      - the (holder|thing) (shaped like|that looks like) a (shoebox|lunchbox|brick)
      - the angular receptacle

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
        - "Put the thing a monkey would eat into the bowl."
        - "Find a snack for a chimp and drop it in the bowl."
        - "The bowl should get whatever you would feed to a monkey."
        - "Could you move the monkey's favourite fruit to the bowl?"
        - "A hungry monkey is coming, so place its food in the bowl."
        - "Grab what apes love to peel and eat, and set it in the bowl."
        - "I want the item that monkeys are known for eating in the bowl."
        - "Into the bowl goes the monkey treat, please."
        - "Serve a gorilla's lunch in the bowl."
        - "Which of these would a monkey munch on? Stick that in the bowl."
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
        - "Set the thing I drink my coffee from on the plate."
        - "Find something to pour an espresso into and put it on the plate."
        - "The plate is where the item for hot drinks should go."
        - "Could you move what you'd serve coffee in onto the plate?"
        - "I'm about to make tea, so place something to drink it from on the plate."
        - "Pick up the object used for sipping coffee and rest it on the plate."
        - "On the plate, please put whatever people have their morning coffee in."
        - "My coffee drinking vessel belongs on the plate."
        - "Grab the thing you would drink a latte out of and leave it on the plate."
        - "Whichever item is meant for holding coffee, transfer it to the plate."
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
        - "Put all the long objects into the bowl."
        - "Anything long and thin belongs in the bowl."
        - "Collect the two elongated items and drop them in the bowl."
        - "Could you move both of the long, narrow things to the bowl?"
        - "The bowl should end up with every object that has a long shape."
        - "If something is much longer than it is wide, place it in the bowl."
        - "Use the bowl to hold the long, skinny items."
        - "Clear the longish things off the table and into the bowl, please."
        - "I'd like the pair of long, slender objects in the bowl."
        - "Pick out everything that's elongated and leave it in the bowl."
