"""Small files that stand for endless configs are refused, wherever they come in."""

import pytest

from trex_rl import BadInputError
from trex_rl.config.request import Request

GYM = ["stage=gym", "stage.env_id=Pendulum-v1"]


def levels(line, count=12):
    """Lines that each name the one before nine times."""
    return [line(f"k{level + 1}", f"k{level}") for level in range(count)]


ALIASES = levels(lambda own, last: f"{own}: &{own} [{', '.join([f'*{last}'] * 9)}]")
MERGES = levels(lambda own, last: f"{own}: &{own} {{<<: [{', '.join([f'*{last}'] * 9)}]}}")
YAML = {
    "aliases": ("\n".join(["k0: &k0 1", *ALIASES]), "too large"),
    "merges": ("\n".join(["k0: &k0 {a: 1}", *MERGES]), "too large"),
    "long text": (f"a: &a {'x' * 10_000}\nb: [{', '.join(['*a'] * 1000)}]", "too large"),
    "itself": ("a: &a [*a]", "inside itself"),
    "deep": (f"a: {'[' * 3000}{']' * 3000}", "too deep|nesting depth"),
    "deep text": (f"a: '{'${' * 3000}x{'}' * 3000}'", "too deep"),
    "long file": ("#" * 10**6, "too large"),
}


@pytest.mark.parametrize("kind", YAML)
@pytest.mark.parametrize(
    ("file", "override"),
    [
        ("sweeps/bad.yaml", "sweep=bad"),
        ("experiment/bad.yaml", "+experiment=bad"),
        ("stage/bad.yaml", "stage=bad"),
        ("parts/bad.yaml", "algorithm=including"),
    ],
)
def test_yaml(tmp_path, kind, file, override):
    text, words = YAML[kind]
    including = "defaults: [ppo, {/parts@here: bad}]"
    for name, content in {file: text, "algorithm/including.yaml": including}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    with pytest.raises(BadInputError, match=words):
        Request([override], [tmp_path])


@pytest.mark.parametrize("group", ["sweep", "stage"])
@pytest.mark.parametrize(("files", "each"), [(12, 9), (400, 1)])
def test_files_that_include_files(tmp_path, group, files, each):
    (tmp_path / group).mkdir()
    for level in range(files + 1):
        bases = [f"f{level + 1}"] * each if level < files else ["_self_"]
        (tmp_path / group / f"f{level}.yaml").write_text(f"defaults: {bases}")
    with pytest.raises(BadInputError, match="too often or too deep"):
        Request([f"{group}=f0"], [tmp_path])


def kwargs(lines):
    typed = [f"+stage.env_kwargs.{line}" for line in ["k0=x", *lines]]
    return Request([*GYM, *typed]).only_config().stage.model_extra["env_kwargs"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (levels(lambda own, last: f"{own}={f'${{.{last}}}' * 9}"), "too large"),
        (levels(lambda own, last: f"{own}=[{','.join([f'${{..{last}}}'] * 9)}]"), "too large"),
        (levels(lambda own, last: f"{own}={f'${{oc.select:.{last},y}}' * 9}"), "too large"),
        (levels(lambda own, last: f"{own}=${{.{last}}}", 30), "too deep"),
        (levels(lambda own, last: f"{own}=${{.{last}}}", 300), "200 interpolations"),
        (["a=${.b}", "b=${.a}"], "(?i)recursive"),
        (["a=[${stage}]"], "(?i)interpolation"),
        ([f"a={'[' * 3000}{']' * 3000}"], "too deep"),
    ],
)
def test_interpolations(lines, words):
    with pytest.raises(BadInputError, match=words):
        kwargs(lines)


def test_ordinary_interpolations_resolve():
    nested = "${." * 15 + "x" + "}" * 15
    found = kwargs(["b=${.a}-${seed}", "a=${.k0}", "c=${algorithm.hidden}", "x=x", f"d='{nested}'"])
    assert (found["b"], found["d"], len(found["c"])) == ("x-0", "x", 2)
