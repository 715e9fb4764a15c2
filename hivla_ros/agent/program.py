"""A small program that a model wrote. Its syntax tree is walked; it is never executed."""

import ast
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from hivla_ros.agent.interface import UnusableReplyError

MAX_CHARACTERS, MAX_DEPTH, MAX_STEPS, MAX_TEXT = 4000, 16, 2000, 200
Skills = Mapping[str, Callable[[str], bool]]
_ALLOWED = (
    ast.Module, ast.Expr, ast.Assign, ast.If, ast.For, ast.While, ast.Break, ast.Continue, ast.Pass,
    ast.Call, ast.Name, ast.Load, ast.Store, ast.Constant, ast.List, ast.Tuple, ast.JoinedStr,
    ast.FormattedValue, ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.Compare, ast.Eq,
    ast.NotEq,
)  # fmt: skip


class Program:
    """`skills` name the only calls. Each takes one text, and gives True or False."""

    def __init__(self, source: str, skills: Sequence[str]) -> None:
        if len(source) > MAX_CHARACTERS:
            raise UnusableReplyError(f'a program has at most {MAX_CHARACTERS} characters')
        try:
            with warnings.catch_warnings():
                warnings.simplefilter('ignore')
                self._tree = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UnusableReplyError(f'the program cannot be parsed: {error}') from None
        _check(self._tree, skills, depth=0, in_loop=False)

    def literal_calls(self) -> Iterator[tuple[str, str]]:
        """Each call whose text is written out, in whatever branch."""
        for node in ast.walk(self._tree):
            match node:
                case ast.Call(ast.Name(skill), [ast.Constant(str() as text)]):
                    yield skill, text

    def run(self, skills: Skills) -> None:
        _Run(skills).block(self._tree.body)


def _check(node: ast.AST, skills: Sequence[str], depth: int, in_loop: bool) -> None:
    if depth > MAX_DEPTH:
        raise UnusableReplyError(f'a program nests at most {MAX_DEPTH} deep')
    if not isinstance(node, _ALLOWED) or not _has_a_plain_form(node, skills, in_loop):
        line = f' on line {node.lineno}' if hasattr(node, 'lineno') else ''
        raise UnusableReplyError(f'the {type(node).__name__}{line} is not allowed')
    for child in ast.iter_child_nodes(node):
        _check(child, skills, depth + 1, in_loop or isinstance(node, ast.For | ast.While))


def _has_a_plain_form(node: ast.AST, skills: Sequence[str], in_loop: bool) -> bool:
    match node:
        case ast.Call():
            is_skill = isinstance(node.func, ast.Name) and node.func.id in skills
            return is_skill and len(node.args) == 1
        case ast.Constant():
            return isinstance(node.value, str | bool)
        case ast.Assign():
            return len(node.targets) == 1
        case ast.For() | ast.While():
            return not node.orelse
        case ast.Break() | ast.Continue():
            return in_loop
        case ast.FormattedValue():
            return node.conversion == -1 and node.format_spec is None
        case ast.Compare():
            return len(node.ops) == 1
    return True


class _Run:
    """Values are texts, truths and lists of them."""

    def __init__(self, skills: Skills) -> None:
        self._skills, self._steps = skills, 0
        self._names: dict[str, Any] = {}

    def block(self, statements: Sequence[ast.stmt]) -> ast.stmt | None:
        """The `break` or `continue` that ended it, if one did."""
        for statement in statements:
            self._count()
            match statement:
                case ast.Break() | ast.Continue():
                    return statement
                case ast.Expr(value):
                    self._value(value)
                case ast.Assign([target], value):
                    self._bind(target, self._value(value))
                case ast.If(test, body, otherwise):
                    if leaving := self.block(body if self._value(test) else otherwise):
                        return leaving
                case ast.For(target, items, body):
                    for item in _typed(self._value(items), list):
                        self._bind(target, item)
                        if isinstance(self.block(body), ast.Break):
                            break
                case ast.While(test, body):
                    while self._value(test) and not isinstance(self.block(body), ast.Break):
                        pass
        return None

    def _bind(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._names[name] = value
            case ast.Tuple(parts) | ast.List(parts) if len(parts) == len(_typed(value, list)):
                for part, item in zip(parts, value, strict=True):
                    self._bind(part, item)
            case _:
                raise UnusableReplyError(f'line {target.lineno} has names and values that differ')

    def _value(self, node: ast.expr) -> Any:
        self._count()
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in self._names:
                return self._names[name]
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.FormattedValue(inner):
                return self._value(inner)
            case ast.JoinedStr(parts):
                return _typed(''.join(self._text(part) for part in parts), str)
            case ast.UnaryOp(_, operand):
                return not self._value(operand)
            case ast.BoolOp(operator, operands):
                return (all if isinstance(operator, ast.And) else any)(map(self._value, operands))
            case ast.Compare(left, [operator], [right]):
                sides = [_typed(self._value(side), str, bool) for side in (left, right)]
                return (sides[0] == sides[1]) == isinstance(operator, ast.Eq)
            case ast.Call(ast.Name(skill), [argument]):
                return self._skills[skill](self._text(argument))
        raise UnusableReplyError(f'line {node.lineno} uses a name that has no value')

    def _text(self, node: ast.expr) -> str:
        return _typed(self._value(node), str)

    def _count(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise UnusableReplyError(f'a program takes at most {MAX_STEPS} steps')


def _typed(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise UnusableReplyError(
            f'a {type(value).__name__} stands where a {kinds[0].__name__} must'
        )
    if isinstance(value, str) and len(value) > MAX_TEXT:
        raise UnusableReplyError(f'a text has at most {MAX_TEXT} characters')
    return value
