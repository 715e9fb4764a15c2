"""A VLM that answers in plain text: on an OpenAI-compatible server, or through `transformers`."""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

from PIL import Image

from hivla_ros.agent.chat_client import ChatClient
from hivla_ros.agent.replies import parse_object, schema_of, spoken, text_field
from hivla_ros.contract.arrays import Images
from hivla_ros.contract.errors import BadInputError
from hivla_ros.contract.settings import VlmSettings

_REPLY_TIMEOUT = 180


class Vlm(Protocol):
    @property
    def name(self) -> str: ...

    def ask(self, pictures: Images, prompt: str, tokens: int) -> str:
        """`tokens` is room enough for the answer. May raise `ModelError`."""


class ServerVlm:
    def __init__(self, server: str, model: str) -> None:
        settings = VlmSettings(server=server, model=model, reply_timeout=_REPLY_TIMEOUT)
        self._client = ChatClient(settings)
        self.name = self._client.model

    def ask(self, pictures: Images, prompt: str, tokens: int) -> str:
        """A server's model may think first, so it is not held to `tokens`."""
        prompt += '\nReply as JSON: {"answer": "..."}.'
        return self._client.ask(pictures, prompt, schema_of(answer=text_field()), _answer)


def _answer(reply: str) -> str:
    """Not every server keeps to the schema. Whatever comes is judged like any other answer."""
    answer = parse_object(reply).get('answer', spoken(reply) or '')
    return '\n'.join(map(str, answer)) if isinstance(answer, list) else str(answer)


@contextlib.contextmanager
def loading(name: str, kind: str) -> Iterator[Any]:
    """Gives `transformers`, quietened, and explains a model that it cannot load."""
    import transformers
    from safetensors import SafetensorError

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = ' '.join(str(error).split())
        raise BadInputError(
            f'Cannot load {name!r} as {kind}: {cause:.300} Give a folder or a name on '
            'huggingface.co, of a model with safetensors weights.'
        ) from None


def load_weights(auto_class: Any, name: str, dtype_on_cpu: Any = 'float32') -> Any:
    import torch

    on_gpu = torch.cuda.is_available()
    model = auto_class.from_pretrained(
        name,
        dtype='auto' if on_gpu else dtype_on_cpu,
        use_safetensors=True,
        trust_remote_code=False,
    )
    return model.to('cuda' if on_gpu else 'cpu').eval().requires_grad_(False)


class LocalVlm:
    def __init__(self, name: str) -> None:
        self.name = name
        with loading(name, 'a VLM') as transformers:
            from hivla_ros.policy.precision import native_dtype

            self._model = load_weights(
                transformers.AutoModelForImageTextToText, name, native_dtype()
            )
            if self._model.config.model_type == 'smolvlm':
                # Its own processor needs torchvision, for video. This one treats pictures alike.
                self._processor = transformers.Idefics3Processor.from_pretrained(name)
                self._processor.image_processor.do_image_splitting = False
            else:
                self._processor = transformers.AutoProcessor.from_pretrained(
                    name, trust_remote_code=False
                )

    def ask(self, pictures: Images, prompt: str, tokens: int) -> str:
        content = [*({'type': 'image'} for _ in pictures), {'type': 'text', 'text': prompt}]
        for special in self._processor.tokenizer.all_special_tokens:  # A task's words stay words.
            content[-1]['text'] = content[-1]['text'].replace(special, ' ')
        text = self._processor.apply_chat_template(
            [{'role': 'user', 'content': content}], add_generation_prompt=True
        )
        images = [Image.fromarray(picture) for picture in pictures.values()]
        inputs = self._processor(text=text, images=images or None, return_tensors='pt')
        inputs = inputs.to(self._model.device, self._model.dtype)
        written = self._model.generate(
            **inputs, max_new_tokens=tokens, do_sample=False, use_cache=True
        )
        new = written[0, inputs['input_ids'].shape[1] :]
        return self._processor.decode(new, skip_special_tokens=True).strip()
