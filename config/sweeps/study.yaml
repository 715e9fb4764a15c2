# Every axis of the Hi-VLA study, one at a time against the defaults, on 60 paired episodes.
#   hivla eval --sweep study --set planner.server=http://localhost:8000/v1 --out study
# The study's axes of planner model and policy are yours to name: add `--vary planner.model=A,B`
# or `--vary policy=A,B`. For the local planner, use study-local.yaml.
version: 1
suites: [short, long, reasoning]
episodes: 20
first_seed: 500000
baseline:
  scene: paper
  agent.questions: off  # Nobody is there to answer.
vary:  # A value that the baseline already has is not run twice.
  agent: [naive, flat]
  agent.thinking: [on, off]
  agent.termination: [detector, planner]
  agent.description: [image, plain, boxes, contacts, raw_contacts]
  agent.memory: [none, full, step_summary, episode_summary]
  agent.notes: [on]  # They begin empty.
  agent.strategy: [feedback, saycan, plan, program]
  agent.plan_ahead: [on, off]
  agent.false_yes: [0.1, 0.3, 0.5]
  agent.false_no: [0.1, 0.3, 0.5]
  policy: [expert]
variants:
  horizon 2 s: {agent.termination: horizon, agent.horizon: 2}
  horizon 4 s: {agent.termination: horizon, agent.horizon: 4}
  horizon 8 s: {agent.termination: horizon, agent.horizon: 8}
  horizon 16 s: {agent.termination: horizon, agent.horizon: 16}
  simulator contacts: {agent.description: contacts, agent.contacts: simulator}
  window 1: {agent.memory: window, agent.window: 1}
  window 3: {agent.memory: window, agent.window: 3}
  window 5: {agent.memory: window, agent.window: 5}
  sticky false yes 0.1: {agent.errors: sticky, agent.false_yes: 0.1}
  sticky false yes 0.3: {agent.errors: sticky, agent.false_yes: 0.3}
  sticky false yes 0.5: {agent.errors: sticky, agent.false_yes: 0.5}
  sticky false no 0.1: {agent.errors: sticky, agent.false_no: 0.1}
  sticky false no 0.3: {agent.errors: sticky, agent.false_no: 0.3}
  sticky false no 0.5: {agent.errors: sticky, agent.false_no: 0.5}
  the study's standard setup:
    agent.thinking: on
    agent.termination: horizon
    agent.description: contacts
    agent.contacts: simulator
    agent.memory: window
