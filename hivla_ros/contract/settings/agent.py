"""The design choices of the option loop. `auto` leaves a choice to the preset."""

from typing import Any, Literal

from pydantic import Field, model_validator

from hivla_ros.contract.schema import UserRecord

Switch = Literal['auto', 'on', 'off']
_SWITCHES = ('thinking', 'plan_ahead', 'questions', 'corrections', 'notes')
_HORIZON, _FLAT_HORIZON = 8.0, 24.0
_PLAINEST = {'description': 'image', 'questions': 'off', 'corrections': 'off', 'notes': 'off'}
_BEST = {'strategy': 'feedback', 'termination': 'detector', 'memory': 'full'}
_BEST_ON_A_SERVER = {
    'description': 'contacts',
    'notes': 'on',
    'questions': 'on',
    'corrections': 'on',
}
_NAIVE = {'strategy': 'feedback', 'termination': 'horizon', 'memory': 'none', 'thinking': 'off'}
_FLAT = {'strategy': 'flat', 'termination': 'horizon', 'memory': 'none'}


class AgentSettings(UserRecord):
    preset: Literal['best', 'naive', 'flat'] = Field(
        'best', description='Fills in each `agent` setting that is `auto`.'
    )
    strategy: Literal['auto', 'feedback', 'saycan', 'plan', 'program', 'flat'] = Field(
        'auto', description='How the planner comes to each command.'
    )
    thinking: Switch = Field(
        'auto', description="The planner's reasoning mode; under `best`, on if its server can."
    )
    termination: Literal['auto', 'detector', 'horizon', 'planner'] = Field(
        'auto', description='What ends a command.'
    )
    horizon: float = Field(
        0.0, ge=0, le=600, description='The fixed horizon, in s; 0 for 8, or 24 when flat.'
    )
    description: Literal['auto', 'image', 'plain', 'boxes', 'contacts', 'raw_contacts'] = Field(
        'auto', description='What the planner is told of the scene, beside the pictures.'
    )
    contacts: Literal['felt', 'simulator'] = Field(
        'felt', description="From the joints' readings, or as an ablation from the twin's physics."
    )
    memory: Literal['auto', 'none', 'window', 'full', 'step_summary', 'episode_summary'] = Field(
        'auto', description='What the planner is told of the commands so far.'
    )
    window: int = Field(3, ge=1, le=200, description='Commands that `memory: window` keeps.')
    notes: str = Field(
        'auto',
        min_length=1,
        description='Notes on what the policy can do, kept across restarts: `on`, `off` or a file.',
    )
    notes_every: int = Field(
        10, ge=1, le=50, description='Tasks after which the planner rewrites its notes.'
    )
    plan_ahead: Switch = Field('auto', description='Plan the next command while this one finishes.')
    questions: Switch = Field('auto', description='The planner may ask about an ambiguous task.')
    answer_timeout: float = Field(
        60.0, gt=0, le=3600, description='Longest wait for the answer to a question, in s.'
    )
    corrections: Switch = Field('auto', description='The planner takes corrections in words.')
    false_yes: float = Field(
        0.0, ge=0, le=1, description='Chance that any other verdict is turned to yes. Twin only.'
    )
    false_no: float = Field(
        0.0, ge=0, le=1, description='Chance that a yes is turned to no. Twin only.'
    )
    errors: Literal['independent', 'sticky'] = Field(
        'independent', description='Those errors are drawn for each check, or once for a command.'
    )

    @model_validator(mode='before')
    @classmethod
    def _yaml_reads_on_as_true(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        switched = [key for key in _SWITCHES if isinstance(values.get(key), bool)]
        return values | {key: 'on' if values[key] else 'off' for key in switched}

    @property
    def keeps_notes(self) -> bool:
        return self.notes not in ('auto', 'off')

    def chosen(self, on_a_server: bool) -> 'AgentSettings':
        """With the preset's choices filled in. `thinking` stays `auto` for "on, if it can"."""
        given = {name: value for name, value in self if value != 'auto'}
        preset = {'best': _BEST, 'naive': _NAIVE, 'flat': _FLAT}[self.preset]
        is_flat = (preset | given)['strategy'] == 'flat'
        if is_flat:
            preset = _FLAT
        elif on_a_server and self.preset == 'best':
            preset = preset | _BEST_ON_A_SERVER
        values: dict[str, Any] = _PLAINEST | preset | given
        looks_ahead = self.preset == 'best' and values['termination'] == 'detector' and not is_flat
        if values['strategy'] == 'saycan':
            # It reads one token of one reply, which can be neither a thought nor a question.
            values |= {'thinking': 'off', 'questions': 'off'} | given
        values.setdefault('plan_ahead', 'on' if looks_ahead else 'off')
        values['horizon'] = self.horizon or (_FLAT_HORIZON if is_flat else _HORIZON)
        return self.model_copy(update=values)
