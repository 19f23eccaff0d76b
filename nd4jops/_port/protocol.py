"""How the methods of ND4J's interface map onto those of a Python op."""

from nd4jops._nd4j.versions import FOR_JAVA_OPS
from nd4jops._port.declarations import BASE, DeclaredOp, Method, Variable
from nd4jops._port.javatypes import COMPLEX, DOUBLE, FLOAT, INT, PAIR, STRING, Type
from nd4jops._port.source import bare, text

Key = tuple[str, tuple[Type, ...]]

COMBINE: Key = ("combineSubResults", (DOUBLE, INT, DOUBLE, INT))
COMBINE_FLOATS: Key = ("combineSubResults", (FLOAT, INT, FLOAT, INT))
COMBINE_PAIRS: Key = ("combineSubResults", (PAIR, PAIR))
RULE = {"update", "op", "combineSubResults"}
# The methods that take nothing, with their result types.
FACTS = {
    "zeroDouble": DOUBLE,
    "zeroFloat": FLOAT,
    "zeroHalf": FLOAT,
    "zeroComplex": COMPLEX,
    "zeroPair": PAIR,
    "name": STRING,
    "opNum": INT,
}
# Python's base class has its own, or Python has no use for them.
_OF_OBJECT = {"canEqual", "clone", "equals", "hashCode", "main", "toString"}
_OF_ARRAYS = {"x", "y", "z", "n", "setX", "setY", "setZ", "setN", "init", "opForDimension"}
_OF_RUNS = {"exec", "isExecSpecial", "isPassThrough", "numProcessed"}
_OF_RESULTS = {"getFinalResult", "setFinalResult"}
_OF_EXTRA_ARGS = {"extraArgs", "extraArgsBuff", "extraArgsDataBuff", "setExtraArgs"}
_OF_GRAPHS = {"doDiff", "onnxName", "tensorflowName", "opType", "isKeepDims", "validateDataTypes"}
_OF_GRAPHS |= {"calculateOutputShape", "calculateOutputDataTypes"}
BOILERPLATE = _OF_OBJECT | _OF_ARRAYS | _OF_RUNS | _OF_RESULTS | _OF_EXTRA_ARGS | _OF_GRAPHS


def update_key(accum: Type, element: Type, pairwise: bool) -> Key:
    return "update", (accum, INT, *[element] * (1 + pairwise), INT)


def op_key(element: Type, pairwise: bool) -> Key:
    return "op", (element,) * (1 + pairwise)


# The four forms of a Python op: the type of its elements, and whether it is pairwise.
FORMS = [(element, pairwise) for element in (DOUBLE, COMPLEX) for pairwise in (False, True)]

# On doubles: for one input, and pairwise.
UPDATES = [update_key(DOUBLE, DOUBLE, pairwise) for pairwise in (False, True)]
OPS = [op_key(DOUBLE, pairwise) for pairwise in (False, True)]

# Overloads that Python has no method for, each with the one that stands in for it.
FOLDED: dict[Key, Key] = {
    COMBINE_FLOATS: COMBINE,
    **{update_key(FLOAT, FLOAT, p): update_key(DOUBLE, DOUBLE, p) for p in (False, True)},
    **{update_key(COMPLEX, DOUBLE, p): update_key(COMPLEX, COMPLEX, p) for p in (False, True)},
    **{op_key(FLOAT, p): op_key(DOUBLE, p) for p in (False, True)},
    **{("op", (COMPLEX, other)): op_key(COMPLEX, True) for other in (DOUBLE, FLOAT)},
}


def key_of(method: Method) -> Key:
    return method.name, method.types


def is_in_interface(method: Method) -> bool:
    """Whether this is a form of `update`, `op` or `combineSubResults` that ND4J declares."""
    return key_of(method) in (*FOLDED, *FOLDED.values(), COMBINE_PAIRS)


def is_stub(method: Method) -> bool:
    """Whether a method is there only because the interface demands it."""
    only, returned = method.only_statement, method.returned
    if returned is not None:
        return returned.type == "null_literal"
    return only is not None and only.type == "throw_statement"


def is_placeholder(method: Method) -> bool:
    """Whether this is an `update` as an IDE writes it, which returns a number whatever it sees."""
    returned = method.returned
    return method.name == "update" and returned is not None and text(returned) in ("0", "-1")


def is_implemented(method: Method) -> bool:
    return not is_stub(method) and not is_placeholder(method)


def own_updates(declared: dict[Key, Method]) -> list[Method]:
    """The forms of `update` on doubles that have a rule in them."""
    return [declared[key] for key in UPDATES if key in declared and is_implemented(declared[key])]


def has_rule(op: DeclaredOp, declared: dict[Key, Method]) -> bool:
    """Whether its author wrote a rule. JavaOp.java asks the same of the compiled class."""
    inherits_one = op.base != BASE and not declared.keys() >= set(UPDATES)
    return op.version in FOR_JAVA_OPS and (
        bool(own_updates(declared))
        or (inherits_one and any(name in ("update", "op") for name, _ in declared))
    )


def is_identity(method: Method) -> bool:
    returned = method.returned
    return returned is not None and text(bare(returned)) == method.parameters[0].name


def inherited_methods(op: DeclaredOp) -> list[Method]:
    """The methods of the op's ND4J parent that it may call."""
    keys = [COMBINE, COMBINE_FLOATS, COMBINE_PAIRS, *((name, ()) for name in FACTS)]
    if op.base != BASE:
        keys += [key for key in (*FOLDED, *FOLDED.values()) if key[0] != COMBINE[0]]
    methods = []
    for name, types in dict.fromkeys(keys):
        returns = FACTS.get(name) or (types[0] if name == "op" or types[0] == PAIR else INT)
        parameters = [Variable("", type_) for type_ in types]
        methods.append(Method(name, parameters, returns, len(op.classes)))
    return methods


def python_names(op: DeclaredOp, declared: dict[Key, Method]) -> dict[Key, str]:
    """The name in Python of each method of the interface that the op has a use for."""
    forms = [
        (element, pairwise)
        for element, pairwise in FORMS
        if op.base != BASE
        or (
            (update := declared.get(update_key(element, element, pairwise)))
            and is_implemented(update)
        )
    ]
    names = {(name, ()): name for name in FACTS} | {COMBINE: COMBINE[0]}
    if ("name", ()) not in declared:
        names["opName", ()] = "name"  # as it is called from 1.0 on
    for element, pairwise in forms:
        suffix = "Complex" * (element == COMPLEX)
        suffix += "Pairwise" * (pairwise and (element, False) in forms)
        names[update_key(element, element, pairwise)] = "update" + suffix
        names[op_key(element, pairwise)] = "op" + suffix
    return names


def overload_suffix(method: Method) -> str:
    """What tells a method from its namesakes: `Float` for `update(float, int, float, int)`."""
    words = {"IComplexNumber": "Complex", "double": "Real", "Pair": "Pairs"}
    types = [type_ for type_ in method.types if type_ != INT] or method.types
    suffix = "".join(dict.fromkeys(words.get(t.name, t.name.capitalize()) for t in types))
    pairwise = (method.name, len(method.types)) in (("update", 5), ("op", 2))
    return suffix + "Pairwise" * pairwise
