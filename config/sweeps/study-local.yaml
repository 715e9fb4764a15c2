# The axes of the Hi-VLA study that the local planner has, on 60 paired episodes.
#   hivla eval --sweep study-local --out study-local
# Thinking, descriptions, summaries and notes need a planner on a server: see study.yaml.
version: 1
suites: [short, long, reasoning]
episodes: 20
first_seed: 500000
baseline:
  scene: paper
vary:  # A value that the baseline already has is not run twice.
  agent: [naive, flat]
  agent.memory: [none, full]
  agent.strategy: [feedback, plan]
  agent.plan_ahead: [on, off]
  agent.false_yes: [0.1, 0.3, 0.5]
  agent.false_no: [0.1, 0.3, 0.5]
  policy: [expert]
variants:
  horizon 2 s: {agent.termination: horizon, agent.horizon: 2}
  horizon 4 s: {agent.termination: horizon, agent.horizon: 4}
  horizon 8 s: {agent.termination: horizon, agent.horizon: 8}
  horizon 16 s: {agent.termination: horizon, agent.horizon: 16}
  window 1: {agent.memory: window, agent.window: 1}
  window 3: {agent.memory: window, agent.window: 3}
  window 5: {agent.memory: window, agent.window: 5}
  sticky false yes 0.1: {agent.errors: sticky, agent.false_yes: 0.1}
  sticky false yes 0.3: {agent.errors: sticky, agent.false_yes: 0.3}
  sticky false yes 0.5: {agent.errors: sticky, agent.false_yes: 0.5}
  sticky false no 0.1: {agent.errors: sticky, agent.false_no: 0.1}
  sticky false no 0.3: {agent.errors: sticky, agent.false_no: 0.3}
  sticky false no 0.5: {agent.errors: sticky, agent.false_no: 0.5}
