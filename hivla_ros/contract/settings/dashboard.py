"""What the operator sees."""

from pydantic import Field, field_validator

from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.events import clean_task
from hivla_ros.contract.schema import UserRecord

MAX_SAVED_TASKS = 20


class DashboardSettings(UserRecord):
    # Any slower, and a dead node could not show as stale within a second.
    rate: float = Field(5.0, ge=5, le=30, description='Drawings of the panel each second.')
    tasks: str = Field(
        'put each cube in the cup of its colour; put the red cube in the blue cup',
        description='Saved tasks for the menu in rviz and the terminal, with `;` between them.',
    )

    @field_validator('tasks')
    @classmethod
    def _can_be_given(cls, tasks: str) -> str:
        try:
            if len(_split(tasks)) > MAX_SAVED_TASKS:
                raise ValueError(f'Save at most {MAX_SAVED_TASKS} tasks')
        except BadInputError as error:
            raise ValueError(str(error).rstrip('.')) from None
        return tasks

    @property
    def saved_tasks(self) -> list[str]:
        return _split(self.tasks)


def _split(tasks: str) -> list[str]:
    return [clean_task(task) for task in tasks.split(';') if task.strip()]
