"""Several policies, each named by the command that it carries out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from hivla_ros.contract.arrays import Array
from hivla_ros.contract.errors import BadInputError, HivlaError
from hivla_ros.contract.events import clean_task
from hivla_ros.contract.schema import UserRecord, read_file, validate
from hivla_ros.contract.settings.foreign import Conventions
from hivla_ros.policy.interface import Description, Observation, Policy

SUFFIXES = ('.yaml', '.yml')


class Skill(Conventions):
    policy: str = Field(min_length=1)
    command: str = Field(min_length=1, max_length=500)

    @field_validator('command')
    @classmethod
    def _is_a_command(cls, text: str) -> str:
        if not text.strip() or text.strip().lower() in ('done', 'cannot'):
            raise ValueError('Say what the skill does')
        return clean_task(text)


class _SkillsFile(UserRecord):
    version: Literal[1]
    skills: list[Skill] = Field(min_length=1, max_length=32)


def read_skills(path: Path) -> list[Skill]:
    """A policy's path is taken from the file's own folder."""
    skills = validate(_SkillsFile, read_file(path), str(path)).skills
    commands = [skill.command.lower() for skill in skills]
    if repeated := [command for command in commands if commands.count(command) > 1]:
        raise BadInputError(f'{path} has two skills for {repeated[0]!r}. Give each its own words.')
    beside = [path.parent / Path(skill.policy).expanduser() for skill in skills]
    return [
        skill.model_copy(update={'policy': str(local.absolute())}) if local.exists() else skill
        for skill, local in zip(skills, beside, strict=True)
    ]


def describe_skills(parts: Mapping[str, Description], joints: list[str]) -> Description:
    rates = {part.rate for part in parts.values()}
    if len(rates) > 1 and any(part.history > 1 for part in parts.values()):
        raise BadInputError(
            'A skill that looks at earlier observations needs all the skills to have one rate, '
            f'but they have {sorted(rates)}. Keep those of each rate in a file of their own.'
        )
    return Description(
        list(parts),
        joints,
        max(rates),
        list(dict.fromkeys(name for part in parts.values() for name in part.cameras)),
        max(part.history for part in parts.values()),
        any(part.knows_only_the_twin for part in parts.values()),
    )


class Skills:
    """All are loaded beforehand, so that no command waits for one."""

    def __init__(self, policies: Mapping[str, Policy], description: Description) -> None:
        self._policies, self.rate = policies, description.rate
        self.cameras, self.joints = description.cameras, description.joints

    def infer(self, observation: Observation) -> Array:
        policy = self._policies.get(observation.command)
        if policy is None:
            raise HivlaError(
                f'No skill is named {observation.command!r}. Choose from {list(self._policies)}.'
            )
        order = [self.joints.index(name) for name in policy.joints]

        def reordered(seen: Observation) -> Observation:
            earlier = [reordered(moment) for moment in seen.earlier]
            return Observation(seen.images, seen.joints[order], seen.command, earlier, seen.noise)

        rows = policy.infer(reordered(observation))[:, np.argsort(order)]
        if policy.rate == self.rate:
            return rows
        steps = np.arange(int((len(rows) - 1) * self.rate / policy.rate) + 1)
        places = steps * policy.rate / self.rate
        return np.stack([np.interp(places, np.arange(len(rows)), joint) for joint in rows.T], 1)
